---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Bring the toolchain to the state {{ cuda_toolchain_state }}
  ansible.builtin.include_tasks: "{{ cuda_toolchain_state }}.yml"
