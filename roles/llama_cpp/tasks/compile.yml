---
# Not the include's `apply`: Ansible gives each distinct value an include of its own, so hosts would compile in turn.
- name: Compile on the builder, whose facts stand in for this host's meanwhile
  delegate_to: "{{ __llama_cpp_builder }}"
  block:
    - name: Reach the build host
      ansible.builtin.ping:
      ignore_unreachable: true
      timeout: 120
      register: __llama_cpp_reached
      when: __llama_cpp_elsewhere

    - name: Stop at a build host that cannot be reached
      ansible.builtin.fail:
        msg: "The build host {{ __llama_cpp_builder }} cannot be reached. {{ __llama_cpp_reached.msg }}"
      when: __llama_cpp_reached is unreachable

    - name: Read the build host
      ansible.builtin.import_role:
        name: gpufleet.lab.host_facts
        tasks_from: read
      when: __llama_cpp_elsewhere

    - name: See that the build host can compile for these hosts, before it gets a toolkit
      gpufleet.lab.llama_cpp_build:
        runs_on: "{{ __llama_cpp_plan.order }}"
      module_defaults:
        gpufleet.lab.llama_cpp_build: "{{ __llama_cpp_arguments }}"
      check_mode: true
      diff: false
      changed_when: false
      when: __llama_cpp_elsewhere

    - name: Get a toolchain
      ansible.builtin.include_role:
        name: gpufleet.lab.cuda_toolchain
        tasks_from: for_build
      vars:
        cuda_toolchain_build_order: "{{ __llama_cpp_plan.order }}"
        cuda_toolchain_build_overrides: "{{ __llama_cpp_overrides }}"

    - name: Build if no build has these inputs
      module_defaults:
        gpufleet.lab.llama_cpp_build: "{{ __llama_cpp_arguments | combine(__llama_cpp_order_arguments) }}"
      block:
        - name: Look for a build with these inputs
          gpufleet.lab.llama_cpp_build:
          check_mode: true
          register: __llama_cpp_wanted

        - name: Install the build tools  # noqa: no-handler
          ansible.builtin.include_role:
            name: gpufleet.lab.host_packages
          vars:
            host_packages_names: "{{ __llama_cpp_packages + ['ca-certificates'] }}"
            host_packages_reason: llama.cpp is built with them
          when: __llama_cpp_wanted is changed and __llama_cpp_packages | length > 0

        - name: Say what the compile takes  # noqa: no-handler
          gpufleet.lab._llama_cpp:
            step: prepare
            assigned: "{{ __llama_cpp_plan }}"
            source: "{{ __llama_cpp_source }}"
            nccl: "{{ llama_cpp_nccl | bool and cuda_toolchain_result.toolkit is not none }}"
          register: __llama_cpp_prepared
          when: __llama_cpp_wanted is changed

        - name: Fetch the source
          ansible.builtin.include_tasks: prepare.yml
          when: __llama_cpp_wanted is changed and not lookup('gpufleet.lab._dry_run')

        - name: Start to compile llama.cpp
          gpufleet.lab.llama_cpp_build:
            wait: false
            poll_seconds: 2
            cache_pairs: "{{ __llama_cpp_cache_pairs }}"
          diff: false
          changed_when: false
          register: __llama_cpp_started
          when: __llama_cpp_wanted is changed and not lookup('gpufleet.lab._dry_run')

- name: Read this host again
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read
  when: __llama_cpp_elsewhere
