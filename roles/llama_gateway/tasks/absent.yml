---
- name: Stop and remove the gateway
  gpufleet.lab._llama_gateway:
    host: "{{ __llama_gateway_host | combine({'reason': __llama_gateway_why_absent}) }}"
  register: __llama_gateway_run
