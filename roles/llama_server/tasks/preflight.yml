---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Plan the instances
  ansible.builtin.import_tasks: plan.yml

- name: Check the models that are on the host
  gpufleet.lab._llama_models:
    models: "{{ __llama_server_plan.models }}"
    folder: "{{ llama_server_models_dir }}"
  check_mode: true
  changed_when: false
  register: __llama_server_models

- name: Check the ports
  gpufleet.lab._llama_instances:
    instances: "{{ __llama_server_plan.instances }}"
  module_defaults:
    gpufleet.lab._llama_instances: "{{ __llama_server_host }}"
  check_mode: true
  diff: false
  changed_when: false
  register: __llama_server_found
