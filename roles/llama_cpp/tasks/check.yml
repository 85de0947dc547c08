---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Survey the host
  ansible.builtin.import_tasks: preflight.yml
