---
- name: Follow the compile on the builder
  delegate_to: "{{ __llama_cpp_builder }}"
  block:
    - name: Compile llama.cpp
      gpufleet.lab.llama_cpp_build:
        # A build host that was busy with another build has not begun this one.
        joined: "{{ __llama_cpp_started.joined | default(true) }}"
        changes: "{{ __llama_cpp_prepared.changes }}"
        cache_pairs: "{{ __llama_cpp_cache_pairs }}"
      module_defaults:
        gpufleet.lab.llama_cpp_build: "{{ __llama_cpp_arguments | combine(__llama_cpp_order_arguments) }}"
      diff: false
      register: __llama_cpp_compiled
      when: __llama_cpp_wanted is changed and not lookup('gpufleet.lab._dry_run')

    - name: Copy the build into the controller's cache
      gpufleet.lab._llama_cpp:
        step: export
        prefix: "{{ __llama_cpp_order_arguments.prefix }}"
        fingerprint: "{{ __llama_cpp_made }}"
        cache_dir: "{{ llama_cpp_cache_dir }}"
      timeout: 7200
      when: llama_cpp_cache_dir | length > 0

- name: Tell the other hosts the build's name
  gpufleet.lab._llama_cpp:
    step: announce
    fingerprint: "{{ __llama_cpp_made }}"

# The governor is judged by the facts, and a compile may have taken an hour.
- name: Read this host again
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read
  when: not lookup('gpufleet.lab._dry_run')
