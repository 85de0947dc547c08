---
- name: Bring the gateway to the state {{ llama_gateway_state }}
  ansible.builtin.include_tasks: "{{ llama_gateway_state }}.yml"
