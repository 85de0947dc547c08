---
- name: Remove the workers that no head needs
  gpufleet.lab._llama_remote:
    step: unlend
    present: "{{ llama_server_state == 'present' }}"
    drain_timeout: "{{ __llama_server_drain_seconds }}"
  register: __llama_server_unlent
