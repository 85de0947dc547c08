---
- name: Give each host its driver and a llama.cpp for its cards, and serve its models
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  vars:
    __gpufleet_playbook_checks: true
    __gpufleet_playbook_reboots: true
  tasks:
    - name: Run the roles
      ansible.builtin.import_tasks: tasks/converge.yml

    - name: List what waits
      gpufleet.lab._waiting:
        step: report
        ends_the_run: true
      tags: [always]
