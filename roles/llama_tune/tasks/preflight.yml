---
- name: Read the instances
  ansible.builtin.import_tasks: instances.yml

- name: Check that each can be measured
  gpufleet.lab._llama_tune:
    quiet: true
  module_defaults:
    gpufleet.lab._llama_tune: "{{ __llama_tune_arguments }}"
  check_mode: true
  changed_when: false
