---
- name: Connect the hosts
  ansible.builtin.import_playbook: ../shared/connect.yml

- name: Simulate the management library
  ansible.builtin.import_playbook: ../shared/simulate_nvml.yml

- name: Put a tiny model wherever the example names one
  hosts: fleet
  gather_facts: false
  tasks:
    - name: Copy it
      ansible.builtin.command: install -D --mode=644 /srv/upstream/tiny.gguf {{ item }}
      loop: "{{ [named, named | map('replace', '-00001-of-', '-00002-of-')] | flatten }}"
      vars:
        named: "{{ llama_server_instances | to_json | regex_findall('/srv/models/[^\"]+') }}"
      changed_when: true
