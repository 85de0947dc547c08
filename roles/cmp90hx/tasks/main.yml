---
- name: Deploy or remove cmp90hx_pwner
  when: cmp90hx_enabled | bool or cmp90hx_state == 'absent'
  block:
    - name: Check the host
      ansible.builtin.include_tasks: preflight.yml

    - name: Deploy
      ansible.builtin.include_tasks: present.yml
      when: cmp90hx_state == 'present'

    - name: Remove what this role installed
      ansible.builtin.include_tasks: absent.yml
      when: cmp90hx_state == 'absent'

    - name: Reboot if that is due and allowed
      ansible.builtin.include_role:
        name: gpufleet.lab.host_reboot
      when: not __gpufleet_playbook_reboots | default(false)
