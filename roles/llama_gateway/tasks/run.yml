---
- name: Check, write and load the gateway's configuration
  gpufleet.lab._llama_gateway:
    variables: "{{ __llama_gateway_variables }}"
    fleet: "{{ __llama_gateway_fleet }}"
    host: "{{ __llama_gateway_host }}"
  register: __llama_gateway_run
