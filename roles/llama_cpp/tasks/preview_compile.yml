---
- name: Look at the builder, whose facts stand in for this host's meanwhile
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

    - name: See that the build host can compile for these hosts
      gpufleet.lab.llama_cpp_build:
        runs_on: "{{ __llama_cpp_plan.order }}"
      module_defaults:
        gpufleet.lab.llama_cpp_build: "{{ __llama_cpp_arguments }}"
      when: __llama_cpp_elsewhere

    - name: Plan the toolchain
      ansible.builtin.include_role:
        name: gpufleet.lab.cuda_toolchain
        tasks_from: preview
      vars:
        cuda_toolchain_build_order: "{{ __llama_cpp_plan.order }}"
        cuda_toolchain_build_overrides: "{{ __llama_cpp_overrides }}"

    - name: Look for a build with these inputs
      gpufleet.lab.llama_cpp_build:
      module_defaults:
        gpufleet.lab.llama_cpp_build: "{{ __llama_cpp_arguments | combine(__llama_cpp_order_arguments) }}"
      register: __llama_cpp_wanted

    - name: Plan the tools, the source and the compile  # noqa: no-handler
      gpufleet.lab._plan_compile:
        packages: "{{ __llama_cpp_packages + ['ca-certificates'] if __llama_cpp_packages else [] }}"
        source: "{{ __llama_cpp_source }}"
        nccl: "{{ llama_cpp_nccl | bool and cuda_toolchain_result.toolkit is not none }}"
      when: __llama_cpp_wanted is changed

- name: Tell the other hosts that the compile can take place
  gpufleet.lab._llama_cpp_announce:
    fingerprint: "{{ __llama_cpp_wanted.fingerprint }}"

- name: Read this host again
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read
  when: __llama_cpp_elsewhere
