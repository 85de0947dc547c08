---
- name: Write the source list
  ansible.builtin.import_tasks: files.yml

- name: Read the new parts
  gpufleet.lab._packages:
    action: refresh
