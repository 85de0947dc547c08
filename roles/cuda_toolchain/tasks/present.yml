---
- name: Start with nothing tried
  ansible.builtin.set_fact:
    __cuda_toolchain_done: []
    __cuda_toolchain_offers: null

- name: Plan, and install until a trial compile passes
  ansible.builtin.import_tasks: plan.yml

- name: Make way for the owner's own source
  ansible.builtin.include_role:
    name: gpufleet.lab.nvidia_repository
    tasks_from: superseded
  when: __cuda_toolchain_next.source_superseded

- name: Keep the plan for the build
  ansible.builtin.set_fact:
    cuda_toolchain_result: "{{ __cuda_toolchain_next.plan }}"

- name: Keep the overrides, which a later llama_cpp role cannot see if they were given with this role
  ansible.builtin.set_fact:
    cuda_toolchain_used_overrides: "{{ __cuda_toolchain_overrides }}"
  when: __cuda_toolchain_order is none

- name: Explain the toolchain
  ansible.builtin.debug:
    msg: "{{ cuda_toolchain_result.reasons }}"
