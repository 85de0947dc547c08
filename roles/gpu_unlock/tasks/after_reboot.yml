---
- name: Verify each target
  ansible.builtin.import_tasks: verify.yml
