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
    name: gpufleet.lab.common
    tasks_from: read_facts

- name: Plan again
  ansible.builtin.include_tasks: plan.yml
