---
- name: Build llama.cpp for each host's cards, and serve its models
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  pre_tasks:
    # Always read anew: a fact cache may be older than the last driver update.
    - name: Read the cards, driver and toolchains
      gpufleet.lab.gpu_facts:
        toolkit_paths: "{{ gpufleet_toolkit_paths | default([]) }}"
        expected_links: "{{ gpufleet_expected_links | default({}) }}"

    # Mistakes in the inventory show now, not after a toolkit download and an hour of compiling.
    - name: Check the servers' variables
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: preflight

    - name: Check the build's variables
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_cpp
        tasks_from: preflight
  roles:
    - gpufleet.lab.cuda_toolchain
    - gpufleet.lab.llama_cpp
    - gpufleet.lab.llama_server
