---
- name: Show the log of an instance, the gateway or the governor, and change nothing
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  # Every host has to tell what it runs before a name can be checked.
  strategy: linear
  tasks:
    - name: List the services
      gpufleet.lab._services_info:

    - name: Show the log
      gpufleet.lab._logs:
        name: "{{ gpufleet_logs | default('') }}"
        lines: "{{ gpufleet_logs_lines | default(50) }}"
