---
- name: Remove the containers
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the containers and their network
      ansible.builtin.command: "{{ item }}"
      loop:
        - podman rm --force --ignore --time 0 {{ groups.rig | map('regex_replace', '^', 'gpufleet-') | join(' ') }}
        - podman network rm --force gpufleet-rig
      changed_when: true
