---
- name: Bring the tuning to the state {{ llama_tune_state }}
  ansible.builtin.include_tasks: "{{ llama_tune_state }}.yml"
