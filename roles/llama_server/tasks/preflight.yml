---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.common
    tasks_from: facts

- name: Check the instances and their cards
  gpufleet.lab._llama_server_plan:
    instances: "{{ llama_server_instances }}"
    gpu: "{{ ansible_facts.gpu }}"
    models_dir: "{{ llama_server_models_dir }}"
    api_key: "{{ llama_server_api_key }}"
    hf_token: "{{ llama_server_hf_token }}"
    pdl: "{{ llama_server_pdl }}"
    ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
    cooling: "{{ gpu_cooling_cards | default({}) }}"
    driver_to_come: "{{ __llama_server_driver_to_come | default(__common_cards_wait | default(false)) }}"
  register: __llama_server_plan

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
