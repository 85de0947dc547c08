---
- name: Write the source list
  ansible.builtin.import_tasks: files.yml

- name: Read the new parts
  ansible.builtin.import_role:
    name: gpufleet.lab.common
    tasks_from: refresh
