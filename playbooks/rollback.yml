---
- name: Go back to the builds and settings from before the last change
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  # Every host has to tell what it runs before any of them acts.
  strategy: linear
  tasks:
    - name: Roll the instances back
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: rollback
