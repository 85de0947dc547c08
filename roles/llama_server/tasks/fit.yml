---
- name: Tell the other hosts which cards this one has
  ansible.builtin.import_tasks: overview.yml

- name: Read each quantisation's header, and estimate its memory
  gpufleet.lab._llama_fit:
    model: "{{ gpufleet_fit | default('') }}"
    binary: "{{ llama_server_binary }}"
    ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
    inventory:
      hf_endpoint: "{{ llama_server_hf_endpoint }}"
      hf_token: "{{ llama_server_hf_token }}"
  timeout: 3600
