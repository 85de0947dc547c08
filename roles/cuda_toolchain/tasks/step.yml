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
  gpufleet.lab.gpu_facts:
    toolkit_paths: "{{ gpufleet_toolkit_paths | default([]) }}"
    expected_links: "{{ gpufleet_expected_links | default({}) }}"

- name: Plan again
  ansible.builtin.include_tasks: plan.yml
