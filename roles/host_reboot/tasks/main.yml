---
# The end of a role that runs alone. site.yml takes these two steps itself, once for all roles.
- name: Reboot if that is due and allowed
  ansible.builtin.include_tasks: queue.yml
  when: gpufleet_reboot | default(false) | bool

- name: List what waits
  gpufleet.lab._waiting:
    step: report
