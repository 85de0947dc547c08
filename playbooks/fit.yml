---
- name: Say which quantisations of a model fit, and download none
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  # Every host has to tell its cards before one that borrows them counts them.
  strategy: linear
  tasks:
    - name: Estimate them
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: fit
