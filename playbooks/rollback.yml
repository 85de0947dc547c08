---
- name: Go back to the builds and settings from before the last change
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  # Every host has to tell what it runs before any of them acts.
  strategy: linear
  tasks:
    - name: Roll back, and have the gateways follow
      block:
        - name: Roll the instances back
          ansible.builtin.import_role:
            name: gpufleet.lab.llama_server
            tasks_from: rollback

      # Also after a failure here, since another host may have gone back.
      always:
        - name: Route to what the hosts serve now
          ansible.builtin.include_role:
            name: gpufleet.lab.llama_gateway
          when:
            - query('gpufleet.lab._rolled_back') | length > 0
            - ansible_facts.gpu.services.gateway | default(false)
            - llama_gateway_enabled | default(llama_gateway_state is defined) | bool
            - llama_gateway_state | default('present') == 'present'

        - name: Name the gateways that the run has left out
          gpufleet.lab._waiting:
            step: report
            ends_the_run: true
          when: query('gpufleet.lab._rolled_back') | length > 0
