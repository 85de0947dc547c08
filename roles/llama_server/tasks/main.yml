---
- name: Bring the servers to the state {{ llama_server_state }}
  ansible.builtin.include_tasks: "{{ llama_server_state }}.yml"
