---
- name: Stop and remove the gateway
  gpufleet.lab._llama_gateway:
    host: "{{ __llama_gateway_host }}"
