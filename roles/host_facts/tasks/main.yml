---
# site.yml takes both steps itself, once for all roles.
- name: Look for misspelt variables, and read the facts if they are missing
  ansible.builtin.include_tasks: prepare.yml
  when: not __gpufleet_playbook_checks | default(false)
