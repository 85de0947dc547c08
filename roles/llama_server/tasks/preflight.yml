---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Check the instances
  ansible.builtin.import_tasks: check.yml
