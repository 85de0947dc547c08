---
- name: Remove the containers
  hosts: localhost
  gather_facts: false
  vars:
    rig_name: "{{ lookup('ansible.builtin.env', 'GPUFLEET_RIG') }}"
  tasks:
    - name: Remove the containers and their network
      ansible.builtin.command: "{{ item }}"
      loop:
        - podman rm --force --time 0 --filter label={{ rig_name }}
        - podman network rm --force {{ rig_name }}
      changed_when: true
