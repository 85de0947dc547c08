---
- name: Read the instances
  ansible.builtin.import_tasks: instances.yml

- name: Measure the candidates, one host at a time
  gpufleet.lab._llama_tune:
  module_defaults:
    gpufleet.lab._llama_tune: "{{ __llama_tune_arguments }}"
  throttle: 1
  register: __llama_tune_run

- name: Keep the results
  ansible.builtin.set_fact:
    llama_tune_result: "{{ __llama_tune_run.instances }}"
