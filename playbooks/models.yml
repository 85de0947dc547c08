---
- name: List the models and the builds, and change nothing
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: List them
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: list_models
