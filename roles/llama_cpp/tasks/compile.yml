---
# Not the include's `apply`: Ansible gives each distinct value an include of its own, so hosts would compile in turn.
- name: Compile on the builder, whose facts stand in for this host's meanwhile
  delegate_to: "{{ __llama_cpp_builder }}"
  block:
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

        - name: Fetch the tools and the source
          ansible.builtin.include_tasks: prepare.yml
          when: __llama_cpp_wanted is changed and not ansible_check_mode

        - name: Start to compile llama.cpp
          gpufleet.lab.llama_cpp_build:
            wait: false
            poll_seconds: 2
          diff: false
          changed_when: false
          register: __llama_cpp_started
          when: __llama_cpp_wanted is changed and not ansible_check_mode

- name: Read this host again
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read
  when: __llama_cpp_elsewhere
