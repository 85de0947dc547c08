---
- name: Run the collection's playbook
  ansible.builtin.import_playbook: gpufleet.lab.site
  vars:
    gpufleet_hosts: fleet
