---
- name: Deploy or remove gpu-unlock
  when: gpu_unlock_enabled | bool or gpu_unlock_state == 'absent'
  block:
    - name: Check the host, and choose the targets
      ansible.builtin.include_tasks: preflight.yml

    - name: Deploy
      ansible.builtin.include_tasks: present.yml
      when: __gpu_unlock_status.targets | length > 0

    - name: Undo what this role did, now that no card is a target
      ansible.builtin.include_tasks: absent.yml
      when:
        - __gpu_unlock_status.targets | length == 0
        - __gpu_unlock_status.record is not none
        - __gpu_unlock_status.rollback is none

    - name: See how things stand
      ansible.builtin.include_tasks: verify.yml

    - name: Explain the targets
      ansible.builtin.debug:
        msg: "{{ gpu_unlock_result.reasons }}"
      when: gpu_unlock_result.reasons | length > 0

    - name: Reboot if that is due and allowed
      ansible.builtin.include_role:
        name: gpufleet.lab.host_reboot
      when: not __gpufleet_playbook_reboots | default(false)
