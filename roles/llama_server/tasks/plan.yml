---
- name: Check the instances and their cards
  gpufleet.lab._llama_server_plan:
    instances: "{{ llama_server_instances }}"
    gpu: "{{ ansible_facts.gpu }}"
    models_dir: "{{ llama_server_models_dir }}"
    api_key: "{{ llama_server_api_key }}"
    hf_token: "{{ llama_server_hf_token }}"
    pdl: "{{ llama_server_pdl }}"
    drain_timeout: "{{ llama_server_drain_timeout }}"
    ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
    cooling: "{{ gpu_cooling_cards | default({}) }}"
    driver_to_come: "{{ __llama_server_driver_to_come | default(lookup('gpufleet.lab._cards_wait')) }}"
  register: __llama_server_plan
