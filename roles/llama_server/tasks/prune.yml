---
- name: Look for misspelt variables, by which a model would seem unused
  gpufleet.lab._check_spelling:

- name: List or remove what nothing uses
  gpufleet.lab._llama_storage:
    inventory: "{{ __llama_server_storage }}"
    confirm: "{{ gpufleet_prune_confirm | default(false) }}"
