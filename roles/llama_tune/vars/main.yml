---
__llama_tune_arguments:
  names: "{{ llama_tune_instances }}"
  prompt_tokens: "{{ llama_tune_prompt_tokens }}"
  output_tokens: "{{ llama_tune_output_tokens }}"
  budget: "{{ llama_tune_budget }}"
  cool_celsius: "{{ llama_tune_cool_celsius }}"
  force: "{{ llama_tune_force }}"
  gpu: "{{ ansible_facts.gpu }}"
  inventory:
    instances: "{{ llama_server_instances }}"
    models_dir: "{{ llama_server_models_dir }}"
    api_key: "{{ llama_server_api_key }}"
    pdl: "{{ llama_server_pdl }}"
    drain_timeout: "{{ llama_server_drain_timeout }}"
    ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
    cooling: "{{ gpu_cooling_cards | default({}) }}"
    builds: "{{ llama_cpp_builds | default({}) }}"
