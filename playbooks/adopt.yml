---
- name: Turn the models and servers that are there into inventory entries, and change none of them
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  # The report waits for every host.
  strategy: linear
  tasks:
    - name: Adopt them
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: adopt
