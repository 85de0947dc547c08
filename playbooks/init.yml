---
- name: Write a first inventory from the hosts' cards, and change nothing on them
  hosts: "{{ gpufleet_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  module_defaults:
    gpufleet.lab._init_write:
      folder: "{{ gpufleet_init_dir | default('inventory') }}"
      next_command: "{{ __gpufleet_next_command | default('') }}"
  tasks:
    - name: See that nothing would be overwritten
      gpufleet.lab._init_write:
        only_check: true
      run_once: true  # noqa: run-once[task]

    - name: Reach this machine without SSH
      ansible.builtin.set_fact:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
      when: inventory_hostname in ['localhost', '127.0.0.1'] and ansible_port is undefined

    - name: Read the cards
      gpufleet.lab.gpu_facts:

    - name: Find free ports
      gpufleet.lab._init_survey:
        gpu: "{{ ansible_facts.gpu }}"

    - name: Write the inventory
      gpufleet.lab._init_write:
      run_once: true  # noqa: run-once[task]
