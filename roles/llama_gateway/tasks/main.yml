---
- name: Stop and remove the gateway
  gpufleet.lab._llama_gateway:
    host: "{{ __llama_gateway_host | combine({'reason': __llama_gateway_why_absent}) }}"
  when: not __llama_gateway_is_wanted

- name: Run the gateway
  when: __llama_gateway_is_wanted
  block:
    - name: Look for misspelt variables
      gpufleet.lab._check_spelling:
      when: not __gpufleet_playbook_checks | default(false)

    - name: Check, write and load the gateway's configuration
      gpufleet.lab._llama_gateway: &gateway
        variables: "{{ __llama_gateway_variables }}"
        fleet: "{{ __llama_gateway_fleet }}"
        host: "{{ __llama_gateway_host }}"
      register: __llama_gateway_first

    - name: Install HAProxy if it is missing, and run the gateway then
      when:
        - __llama_gateway_first.needs_haproxy and not lookup('gpufleet.lab._dry_run')
        # After a failure on this host, its package manager may be half way through a driver.
        - inventory_hostname in ansible_play_hosts
      block:
        - name: Install HAProxy
          ansible.builtin.include_role:
            name: gpufleet.lab.host_haproxy

        - name: Start the gateway
          gpufleet.lab._llama_gateway: *gateway
          register: __llama_gateway_second

    - name: Keep the endpoint and the replicas' states
      ansible.builtin.set_fact:
        llama_gateway_result: "{{ __llama_gateway_second.gateway | default(__llama_gateway_first.gateway | default({})) }}"
