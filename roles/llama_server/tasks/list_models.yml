---
- name: Look for misspelt variables, by which a model would seem unused
  gpufleet.lab._check_spelling:

- name: List the files, and what uses them
  gpufleet.lab._llama_storage:
    inventory: "{{ __llama_server_storage }}"
