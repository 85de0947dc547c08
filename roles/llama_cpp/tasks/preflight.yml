---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.common
    tasks_from: facts

- name: Check the source
  gpufleet.lab._llama_cpp_source:
    source: "{{ llama_cpp_source }}"
    downloads: "{{ __llama_cpp_downloads }}"
  register: __llama_cpp_source

- name: Check the patches and build options
  gpufleet.lab.llama_cpp_build:
  module_defaults:
    gpufleet.lab.llama_cpp_build: "{{ __llama_cpp_arguments }}"
  check_mode: true
  diff: false
  changed_when: false
