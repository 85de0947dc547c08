---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Read each quantisation's header, and estimate its memory
  gpufleet.lab._llama_fit:
    model: "{{ gpufleet_fit | default('') }}"
    binary: "{{ llama_server_binary }}"
    gpu: "{{ ansible_facts.gpu }}"
    ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
    inventory:
      hf_endpoint: "{{ llama_server_hf_endpoint }}"
      hf_token: "{{ llama_server_hf_token }}"
  timeout: 3600
