---
- name: Do what the driver needs
  ansible.builtin.import_tasks: converge.yml

- name: Explain the driver
  ansible.builtin.debug:
    msg: "{{ nvidia_driver_result.reasons }}"
  when: ansible_facts.gpu.cards | length > 0

- name: Reboot if that is due and allowed
  ansible.builtin.include_role:
    name: gpufleet.lab.common
    tasks_from: settle
  when: not __common_settled_by_playbook | default(false)
