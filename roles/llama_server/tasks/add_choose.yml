---
- name: Choose a place for the model
  vars:
    __llama_server_open_hosts: >-
      {{ ansible_play_hosts_all | select('in', query('ansible.builtin.inventory_hostnames', gpufleet_add_host | default('all', true))) }}
    __llama_server_request:
      model: "{{ gpufleet_add | default('') }}"
      name: "{{ gpufleet_add_name | default('') }}"
      hosts: "{{ __llama_server_open_hosts }}"
  block:
    - name: Check the request against the inventory
      gpufleet.lab._add:
        step: check
        request: "{{ __llama_server_request }}"
      run_once: true  # noqa: run-once[task]
      register: __llama_server_looked_up

    - name: Note the gateways, which have to reach a new shelf
      ansible.builtin.group_by:
        key: gpufleet_add_gateways
      changed_when: false
      when: __gpufleet_gateway_enabled

    - name: Look at the host
      when: inventory_hostname in __llama_server_open_hosts or __gpufleet_gateway_enabled
      block:
        - name: Look for misspelt variables, and read the host
          ansible.builtin.import_role:
            name: gpufleet.lab.host_facts
            tasks_from: prepare
          ignore_unreachable: true

        - name: Pass over a host that is off
          ansible.builtin.fail:
            msg: it cannot be reached.
          when: ansible_facts.gpu is not defined

        - name: Estimate where the model fits
          gpufleet.lab._add:
            step: survey
            request: "{{ __llama_server_request }}"
            gateways: "{{ groups.gpufleet_add_gateways | default([]) }}"
            inventory: "{{ __llama_server_inventory }}"
            binary: "{{ llama_server_binary }}"
            units: "{{ __llama_server_units }}"
          timeout: 3600
          when: __llama_server_looked_up.is_new and inventory_hostname in __llama_server_open_hosts
      rescue:
        - name: Note why the model cannot go there
          gpufleet.lab._add:
            step: pass_over
            failure: "{{ ansible_failed_result.msg }}"

    - name: Choose, and show the edit
      gpufleet.lab._add:
        step: choose
        request: "{{ __llama_server_request }}"
      run_once: true  # noqa: run-once[task]
      register: __llama_server_addition

- name: Prepare the chosen host
  when: inventory_hostname == __llama_server_addition.host
  block:
    - name: Have the next plays act on it
      ansible.builtin.group_by:
        key: gpufleet_add_chosen
      changed_when: false

    - name: Give it the model for this run, since the inventory is written last
      ansible.builtin.set_fact:
        __llama_server_before: "{{ llama_server_instances or {} }}"
        llama_server_instances: "{{ (llama_server_instances or {}) | combine(__llama_server_addition.instances, recursive=true) }}"
      no_log: true  # an instance may have its key in it
