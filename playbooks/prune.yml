---
- name: List the downloads that nothing uses, and remove them if that is confirmed
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Prune them
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: prune
