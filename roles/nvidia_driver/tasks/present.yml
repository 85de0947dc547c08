---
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
