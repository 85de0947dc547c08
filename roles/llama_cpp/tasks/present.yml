---
- name: Check the variables
  ansible.builtin.import_tasks: preflight.yml

- name: Get a toolchain
  ansible.builtin.include_role:
    name: gpufleet.lab.cuda_toolchain
  when: cuda_toolchain_result is not defined

- name: Build if no build has these inputs
  module_defaults:
    gpufleet.lab.llama_cpp_build: "{{ __llama_cpp_arguments }}"
  block:
    - name: Look for a build with these inputs
      gpufleet.lab.llama_cpp_build:
        toolchain: "{{ cuda_toolchain_result }}"
      check_mode: true
      register: __llama_cpp_wanted

    - name: Fetch the tools and the source
      ansible.builtin.include_tasks: prepare.yml
      when: __llama_cpp_wanted is changed and not ansible_check_mode

    - name: Compile llama.cpp
      gpufleet.lab.llama_cpp_build:
        toolchain: "{{ cuda_toolchain_result }}"
      diff: false
      register: __llama_cpp_compiled
      when: __llama_cpp_wanted is changed and not ansible_check_mode

# On a bare host the compiler's version, and with it the fingerprint, is known only after prepare.yml.
- name: Keep the build's folder, so that a dry run of the servers sees the build to come
  ansible.builtin.set_fact:
    llama_cpp_result:
      path: "{{ __llama_cpp_compiled.path | default(__llama_cpp_wanted.path) }}"

- name: Put the build into service
  when: __llama_cpp_wanted is not changed or not ansible_check_mode
  block:
    - name: Read the binary's device code
      gpufleet.lab.cuda_binary_info:
        path: "{{ llama_cpp_result.path }}/bin"
        compute_capabilities: "{{ cuda_toolchain_result.compute_capabilities }}"
        driver_cuda: "{{ cuda_toolchain_result.driver_cuda }}"
      register: __llama_cpp_binary
      when: cuda_toolchain_result.toolkit is not none

    - name: Refuse a build that lacks code for a card
      ansible.builtin.fail:
        msg: >-
          {{ __llama_cpp_binary.problems | join(' ') }} The build in service is untouched.
          Check whether a patch or llama_cpp_cmake_options overrides the architectures.
      when: __llama_cpp_binary.problems | default([]) | length > 0

    # The file module replaces a link by renaming a new one over it, which is atomic.
    - name: Point `current` at the build
      ansible.builtin.file:
        path: "{{ __llama_cpp_prefix }}/current"
        src: "{{ llama_cpp_result.path }}"
        state: link
        follow: false
