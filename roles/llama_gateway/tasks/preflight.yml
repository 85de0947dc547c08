---
- name: Check the gateway's variables against the inventory
  gpufleet.lab._llama_gateway:
    variables: "{{ __llama_gateway_variables }}"
    fleet: "{{ __llama_gateway_fleet }}"
    defer: "{{ __gpufleet_defers_errors | default(false) }}"
  when: __llama_gateway_is_wanted

- name: Look at a gateway that the inventory does not mention
  gpufleet.lab._llama_gateway:
    host: "{{ __llama_gateway_host }}"
    defer: "{{ __gpufleet_defers_errors | default(false) }}"
  when: __llama_gateway_enabled is none
