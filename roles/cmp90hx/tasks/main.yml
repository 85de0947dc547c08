---
- name: Deploy or remove cmp90hx_pwner
  when: cmp90hx_enabled | bool or cmp90hx_state == 'absent'
  block:
    - name: Check the host
      ansible.builtin.include_tasks: preflight.yml

    - name: Say what is due
      gpufleet.lab._cmp90hx:
        step: compare
        settings: "{{ __cmp90hx_asked }}"
        status: "{{ __cmp90hx_status }}"
        tools: "{{ __cmp90hx_tools }}"
        may_reboot: "{{ gpufleet_reboot | default(false) | bool }}"
      register: __cmp90hx_compared

    - name: Deploy
      ansible.builtin.include_tasks: present.yml
      when: cmp90hx_state == 'present' and __cmp90hx_compared.due

    - name: Remove what this role installed
      ansible.builtin.include_tasks: absent.yml
      when: cmp90hx_state == 'absent' and __cmp90hx_compared.due

    - name: Reboot if that is due and allowed
      ansible.builtin.include_role:
        name: gpufleet.lab.host_reboot
      when: not __gpufleet_playbook_reboots | default(false)
