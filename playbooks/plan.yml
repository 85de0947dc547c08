---
# The same roles as site.yml, in the same order. Each sees the host as the roles before it would leave it.
- name: Say what site.yml would change and why, and change nothing
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  check_mode: true
  diff: false
  # Hosts that share a build are planned together.
  strategy: linear
  vars:
    __gpufleet_playbook_checks: true
  tasks:
    - name: Check the host and its variables
      block:
        - name: Look for misspelt variables
          gpufleet.lab._check_spelling:
            tags: "{{ ansible_run_tags + ansible_skip_tags }}"
            defer: true
          register: __gpufleet_spelling
          tags: [always]

        # Before the gateway's role brings its defaults.
        - name: Note whether the gateway is enabled, disabled or not mentioned
          ansible.builtin.set_fact:
            __gpufleet_gateway_enabled: >-
              {{ llama_gateway_enabled | bool if llama_gateway_enabled is defined else llama_gateway_state is defined or none }}
          tags: [always]

        - name: Reach the host
          ansible.builtin.ping:
          ignore_unreachable: true
          timeout: 120
          register: __gpufleet_reached
          tags: [always]

        - name: Stop at a host that cannot be reached
          ansible.builtin.fail:
            msg: "{{ __gpufleet_reached.msg }}"
          when: __gpufleet_reached is unreachable
          tags: [always]

        - name: Read the host
          ansible.builtin.import_role:
            name: gpufleet.lab.host_facts
            tasks_from: read
          tags: [always]

        - name: Check the unlock roles' variables, and look for a card that an unlock has killed
          ansible.builtin.include_role:
            name: gpufleet.lab.{{ item }}
            tasks_from: preview
            apply: {tags: [always]}
          tags: [always]
          loop: [gpu_unlock, cmp90hx]
          vars:
            __gpufleet_checks_only: true
          when: lookup('ansible.builtin.vars', item ~ '_enabled', default=false) | bool and not __gpufleet_spelling.deferred | default(false)

        - name: Check the other roles' variables
          ansible.builtin.include_role:
            name: gpufleet.lab.{{ item }}
            tasks_from: preflight
            apply: {tags: [always]}
          tags: [always]
          loop: [llama_server, llama_cpp, gpu_cooling]
          vars:
            __gpufleet_defers_errors: true

        - name: Check the gateway's variables
          ansible.builtin.include_role:
            name: gpufleet.lab.llama_gateway
            tasks_from: preflight
            apply: {tags: [llama_gateway]}
          tags: [llama_gateway]
          vars:
            __gpufleet_defers_errors: true
          when: __gpufleet_gateway_enabled is true or ansible_facts.gpu.services.gateway

        - name: Stop at the mistakes
          gpufleet.lab._check_report:
          tags: [always]

        - name: Plan the changes
          block:
            - name: Plan the driver
              ansible.builtin.import_role:
                name: gpufleet.lab.nvidia_driver
                tasks_from: preview
              tags: [nvidia_driver]

            - name: Plan the unlock of CMP 90HX cards
              ansible.builtin.include_role:
                name: gpufleet.lab.cmp90hx
                tasks_from: preview
                apply: {tags: [cmp90hx]}
              tags: [cmp90hx]
              when: cmp90hx_enabled | default(false) | bool or cmp90hx_state | default('') == 'absent'

            - name: Plan the unlock of GeForce cards
              ansible.builtin.include_role:
                name: gpufleet.lab.gpu_unlock
                tasks_from: preview
                apply: {tags: [gpu_unlock]}
              tags: [gpu_unlock]
              when: gpu_unlock_enabled | default(false) | bool or gpu_unlock_state | default('') == 'absent'

            - name: Plan the reboot
              gpufleet.lab._plan_reboot:
                allowed: "{{ gpufleet_reboot | default(false) | bool }}"
              tags: [always]

            - name: Plan the build
              ansible.builtin.import_role:
                name: gpufleet.lab.llama_cpp
                tasks_from: preview
              tags: [llama_cpp]

            - name: Plan the governor
              ansible.builtin.import_role:
                name: gpufleet.lab.gpu_cooling
                tasks_from: preview
              tags: [gpu_cooling]

            - name: Plan the servers
              ansible.builtin.import_role:
                name: gpufleet.lab.llama_server
                tasks_from: preview
              tags: [llama_server]
          rescue:
            - name: Note where the run would stop
              gpufleet.lab._plan_stop: &failure
                failure: "{{ ansible_failed_result }}"
              tags: [always]
          always:
            - name: Plan the gateway
              ansible.builtin.include_role:
                name: gpufleet.lab.llama_gateway
                tasks_from: preview
                apply: {tags: [llama_gateway]}
              tags: [llama_gateway]
              when: __gpufleet_gateway_enabled is true or (__gpufleet_gateway_enabled is false and ansible_facts.gpu.services.gateway)
      rescue:
        - name: Note why the run would fail
          gpufleet.lab._plan_stop: *failure
          tags: [always]

    - name: Show the plan
      gpufleet.lab._plan_report:
        file: "{{ gpufleet_plan_file | default('') }}"
      run_once: true  # noqa: run-once[task]
      tags: [always]
