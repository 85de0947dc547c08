---
- name: Bring llama.cpp to the state {{ llama_cpp_state }}
  ansible.builtin.include_tasks: "{{ llama_cpp_state }}.yml"
