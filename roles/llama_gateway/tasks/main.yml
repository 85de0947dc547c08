---
- name: Run or remove the gateway
  ansible.builtin.include_tasks: "{{ 'present' if __llama_gateway_is_wanted else 'absent' }}.yml"
