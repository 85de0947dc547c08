---
__llama_tune_arguments:
  state: present
  names: "{{ llama_tune_instances }}"
  prompt_tokens: "{{ llama_tune_prompt_tokens }}"
  output_tokens: "{{ llama_tune_output_tokens }}"
  budget: "{{ llama_tune_budget }}"
  cool_celsius: "{{ llama_tune_cool_celsius }}"
  force: "{{ llama_tune_force }}"
  instances: "{{ __llama_server_plan.instances }}"
  cards: "{{ ansible_facts.gpu.cards }}"
  host: "{{ __llama_server_host }}"
