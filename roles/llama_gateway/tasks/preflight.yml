---
- name: Check the gateway's variables against the inventory
  gpufleet.lab._llama_gateway:
    variables: "{{ __llama_gateway_variables }}"
    fleet: "{{ __llama_gateway_fleet }}"
  when: llama_gateway_state == 'present'
