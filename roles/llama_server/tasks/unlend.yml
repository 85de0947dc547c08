---
- name: Remove the workers that no head needs
  gpufleet.lab._llama_unlend:
    present: "{{ llama_server_state == 'present' }}"
    gpu: "{{ ansible_facts.gpu }}"
    drain_timeout: "{{ __llama_server_drain_seconds }}"
  register: __llama_server_unlent
