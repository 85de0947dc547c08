---
- name: Say why
  ansible.builtin.debug:
    msg: "{{ __cuda_toolchain_next.plan.reasons }}"

- name: Run the step {{ __cuda_toolchain_next.step }}
  ansible.builtin.include_tasks: "{{ __cuda_toolchain_next.step }}.yml"

- name: Note the step
  ansible.builtin.set_fact:
    __cuda_toolchain_done: "{{ __cuda_toolchain_done + [__cuda_toolchain_next.key] }}"

- name: Read the toolchains again
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read

- name: Plan again
  ansible.builtin.include_tasks: plan.yml
