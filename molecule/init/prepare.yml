---
- name: Connect the hosts
  ansible.builtin.import_playbook: ../shared/connect.yml
