---
- name: Look for misspelt variables
  gpufleet.lab._check_spelling:

- name: Read the facts if they are missing
  ansible.builtin.import_tasks: read.yml
  when: ansible_facts.gpu is not defined
