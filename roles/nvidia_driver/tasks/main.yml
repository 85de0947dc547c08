---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Remove the role's settings, or the driver too
  ansible.builtin.include_tasks: absent.yml
  when: nvidia_driver_state in ['absent', 'purged']

- name: Keep, install or repair the driver
  when: nvidia_driver_state not in ['absent', 'purged']
  block:
    - name: Do what the driver needs
      ansible.builtin.import_tasks: converge.yml

    - name: Explain the driver
      ansible.builtin.debug:
        msg: "{{ nvidia_driver_result.reasons }}"
      when: ansible_facts.gpu.cards | length > 0

    - name: Reboot if that is due and allowed
      ansible.builtin.include_role:
        name: gpufleet.lab.host_reboot
      when: not __gpufleet_playbook_reboots | default(false)
