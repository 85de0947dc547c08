---
- name: Diagnose the fleet, and change nothing
  hosts: "{{ gpufleet_hosts | default('all') }}"
  gather_facts: false
  roles:
    - gpufleet.lab.gpu_doctor
