---
- name: Check the cooling's variables against the cards
  gpufleet.lab._cooling_check:
    gpu: "{{ ansible_facts.gpu }}"
    variables: "{{ __gpu_cooling_variables }}"
