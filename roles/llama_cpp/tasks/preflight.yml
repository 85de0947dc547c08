---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Check the build's variables, and list the host's builds
  gpufleet.lab._llama_cpp_survey:
    source: "{{ llama_cpp_source }}"
    builds: "{{ llama_cpp_builds }}"
    name: "{{ __llama_cpp_label }}"
    downloads: "{{ __llama_cpp_downloads }}"
    options: "{{ __llama_cpp_options }}"
    overrides: "{{ __llama_cpp_overrides }}"
    build_host: "{{ llama_cpp_build_host }}"
    one_binary: "{{ llama_cpp_one_binary | bool }}"
    cache_dir: "{{ llama_cpp_cache_dir }}"
    defer: "{{ __gpufleet_defers_errors | default(false) }}"
  register: __llama_cpp_surveyed
