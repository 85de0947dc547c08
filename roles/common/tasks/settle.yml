---
# The end of a role that runs alone. site.yml takes these two steps itself, once for all roles.
- name: Reboot if that is due and allowed, and list what still waits
  when: __common_waiting | length > 0 or gpufleet_reboot | default(false) | bool
  block:
    - name: Reboot
      ansible.builtin.import_tasks: reboot.yml

    - name: List what waits
      ansible.builtin.import_tasks: report_waiting.yml
