---
# The one order of the roles. In plan.yml's check mode, each sees the host as those before it would leave it.

# Mistakes in the inventory show now and all together, not after a driver, a toolkit and an hour of compiling.
- name: Check the inventory against the host
  vars:
    __gpufleet_defers_errors: true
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

    # Always read anew: a fact cache may be older than the last driver update.
    - name: Read the host
      ansible.builtin.import_role:
        name: gpufleet.lab.host_facts
        tasks_from: read
      tags: [always]

    # First, since a card that an unlock has killed would stop every later step.
    - name: Check gpu-unlock's targets, and roll back a failed unlock
      ansible.builtin.include_role:
        name: gpufleet.lab.gpu_unlock
        tasks_from: preflight
        apply: {tags: [gpu_unlock]}
      tags: [gpu_unlock]
      when: gpu_unlock_enabled | default(false) | bool and not __gpufleet_spelling.deferred | default(false)

    - name: Check a CMP 90HX host, and wait for its boot services
      ansible.builtin.include_role:
        name: gpufleet.lab.cmp90hx
        tasks_from: preflight
        apply: {tags: [cmp90hx]}
      tags: [cmp90hx]
      when: cmp90hx_enabled | default(false) | bool and not __gpufleet_spelling.deferred | default(false)

    - name: Check the servers' variables
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: preflight
      tags: [llama_server]

    - name: Check the build's variables
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_cpp
        tasks_from: preflight
      tags: [llama_cpp]

    - name: Check the cooling's variables
      ansible.builtin.import_role:
        name: gpufleet.lab.gpu_cooling
        tasks_from: preflight
      tags: [gpu_cooling]

    - name: Check the gateway's variables
      ansible.builtin.include_role:
        name: gpufleet.lab.llama_gateway
        tasks_from: preflight
        apply: {tags: [llama_gateway]}
      tags: [llama_gateway]
      when: __gpufleet_gateway_enabled is true or ansible_facts.gpu.services.gateway

  always:
    - name: Stop at the mistakes
      gpufleet.lab._check_report:
      tags: [always]

- name: Bring the host to the state that the inventory describes
  block:
    - name: Keep, install or repair the driver
      ansible.builtin.import_role:
        name: gpufleet.lab.nvidia_driver
      tags: [nvidia_driver]

    - name: Unlock CMP 90HX cards
      ansible.builtin.include_role:
        name: gpufleet.lab.cmp90hx
        apply: {tags: [cmp90hx]}
      tags: [cmp90hx]
      when: cmp90hx_enabled | default(false) | bool or cmp90hx_state is defined

    - name: Unlock GeForce cards
      ansible.builtin.include_role:
        name: gpufleet.lab.gpu_unlock
        apply: {tags: [gpu_unlock]}
      tags: [gpu_unlock]
      when: gpu_unlock_enabled | default(false) | bool or gpu_unlock_state is defined

    - name: Reboot, once for all reasons, if that is due and allowed
      ansible.builtin.include_role:
        name: gpufleet.lab.host_reboot
        tasks_from: queue
        apply: {tags: [always]}
      tags: [always]
      when: gpufleet_reboot | default(false) | bool or __gpufleet_playbook_plans | default(false)

    # Otherwise llama_cpp calls for it, and only where something has to be compiled.
    - name: Install a toolchain, if its tag asks for that
      ansible.builtin.include_role:
        name: gpufleet.lab.cuda_toolchain
        apply: {tags: [cuda_toolchain]}
      tags: [never, cuda_toolchain]

    - name: Keep, copy or compile the build
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_cpp
      tags: [llama_cpp]

    - name: Guard the cards' temperatures
      ansible.builtin.import_role:
        name: gpufleet.lab.gpu_cooling
      tags: [gpu_cooling]

    - name: Run the servers
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
      tags: [llama_server]

  # Also after a failure: a revoked key must stop working, and the other hosts' changes must be served.
  always:
    - name: Note where the run would stop, since the gateways go by that
      gpufleet.lab._plan:
        step: stop
        failure: "{{ ansible_failed_result }}"
      tags: [always]
      when: __gpufleet_playbook_plans | default(false) and ansible_failed_result is defined

    - name: Run or remove the gateway
      ansible.builtin.include_role:
        name: gpufleet.lab.llama_gateway
        apply: {tags: [llama_gateway]}
      tags: [llama_gateway]
      when: __gpufleet_gateway_enabled is true or (__gpufleet_gateway_enabled is false and ansible_facts.gpu.services.gateway)
