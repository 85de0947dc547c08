---
- name: Connect the hosts
  ansible.builtin.import_playbook: ../shared/connect.yml

- name: Dress a host as EL
  ansible.builtin.import_playbook: ../shared/dress_as_el.yml
