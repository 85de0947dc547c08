---
- name: Drain and stop instances, or all that run on a card
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  # Every host has to tell what it runs before any of them acts.
  strategy: linear
  tasks:
    - name: Pause them
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: pause
