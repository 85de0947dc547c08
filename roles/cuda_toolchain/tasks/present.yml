---
- name: Start with nothing tried
  ansible.builtin.set_fact:
    __cuda_toolchain_done: []
    __cuda_toolchain_offers: null

- name: Plan, and install until a trial compile passes
  ansible.builtin.import_tasks: plan.yml

- name: Withdraw our apt source and pin, now that the owner has added the repository
  ansible.builtin.file:
    path: "{{ __cuda_toolchain_files[item] }}"
    state: absent
  loop: [apt_source, apt_pin]
  when: __cuda_toolchain_next.source_superseded

- name: Keep the plan for the build
  ansible.builtin.set_fact:
    cuda_toolchain_result: "{{ __cuda_toolchain_next.plan }}"

- name: Explain the toolchain
  ansible.builtin.debug:
    msg: "{{ cuda_toolchain_result.reasons }}"
