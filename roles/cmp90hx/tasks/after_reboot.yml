---
- name: Look at the host
  ansible.builtin.import_tasks: look.yml

- name: Go on where the reboot was needed
  ansible.builtin.include_tasks: present.yml
