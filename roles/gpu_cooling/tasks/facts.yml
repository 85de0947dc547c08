---
- name: Look for misspelt variables
  gpufleet.lab._check_spelling:

- name: Read the host
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read
