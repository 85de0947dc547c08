---
- name: Compare the instances and their models with the inventory
  gpufleet.lab._plan_servers:
    present: "{{ llama_server_state == 'present' }}"
    inventory: "{{ __llama_server_inventory }}"
    gpu: "{{ ansible_facts.gpu }}"
    binary: "{{ llama_server_binary }}"
    files: "{{ __llama_server_files }}"
    converter: "{{ __llama_server_converter_packages }}"
