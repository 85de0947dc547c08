---
- name: Plan the build
  ansible.builtin.include_tasks: preview_{{ llama_cpp_state }}.yml
