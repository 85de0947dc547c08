---
- name: Find the best place for a model
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  # Every host has to tell what fits before one is chosen.
  strategy: linear
  vars: &as_in_a_run
    __gpufleet_playbook_checks: true
    __gpufleet_playbook_adds: true
    __gpufleet_gateway_enabled: >-
      {{ llama_gateway_enabled | default(llama_gateway_state is defined) | bool and llama_gateway_state | default('') != 'absent' }}
  tasks:
    - name: Choose the host, the quantisation and the context
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: add_choose

# A failure here ends the playbook, since the play has one host.
- name: Serve it
  hosts: gpufleet_add_chosen
  become: true
  gather_facts: false
  vars: *as_in_a_run
  tasks:
    - name: Start it, and get its answer
      block:
        - name: Take only the build's defaults, which the instances' records keep for a rollback
          ansible.builtin.import_role:
            name: gpufleet.lab.llama_cpp
            tasks_from: preflight
          when: false

        - name: Check the servers' variables
          ansible.builtin.import_role:
            name: gpufleet.lab.llama_server
            tasks_from: preflight

        - name: Run the servers
          ansible.builtin.import_role:
            name: gpufleet.lab.llama_server

        - name: Ask the model
          gpufleet.lab._add:
            step: ask
      rescue: &undo
        - name: Put the host back as it was
          ansible.builtin.include_role:
            name: gpufleet.lab.llama_server
            tasks_from: add_undo

- name: Route to it
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  strategy: linear
  vars: *as_in_a_run
  tasks:
    - name: Update the gateways
      when: __gpufleet_gateway_enabled and not lookup('gpufleet.lab._dry_run')
      block:
        - name: Run the gateway
          ansible.builtin.include_role:
            name: gpufleet.lab.llama_gateway
      rescue:
        - name: Note the failure
          gpufleet.lab._add:
            step: stop
            failure: "The gateway on {{ inventory_hostname }}: {{ ansible_failed_result.msg }}"

- name: Write it into the inventory
  hosts: gpufleet_add_chosen
  become: true
  gather_facts: false
  vars: *as_in_a_run
  tasks:
    - name: Keep it, unless a gateway has failed
      when: not lookup('gpufleet.lab._dry_run')
      block:
        - name: Edit the inventory
          gpufleet.lab._add:
            step: write
      rescue: *undo
