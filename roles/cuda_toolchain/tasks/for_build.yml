---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Reuse or install the toolchain
  ansible.builtin.import_tasks: present.yml
