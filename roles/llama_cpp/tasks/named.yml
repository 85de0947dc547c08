---
- name: Survey the host for this build
  ansible.builtin.import_tasks: preflight.yml

- name: Keep, copy or compile it
  ansible.builtin.import_tasks: build.yml

- name: Keep its folder
  ansible.builtin.set_fact:
    llama_cpp_result: "{{ llama_cpp_result | combine({'builds': {__llama_cpp_label: __llama_cpp_path}}, recursive=true) }}"
  when: __llama_cpp_plan.origin != 'none'
