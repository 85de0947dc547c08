---
- name: Survey the host for this build
  ansible.builtin.import_tasks: preflight.yml

- name: Plan it
  ansible.builtin.import_tasks: preview_build.yml

- name: Let the servers see it
  ansible.builtin.set_fact:
    llama_cpp_result: "{{ llama_cpp_result | combine({'builds': {__llama_cpp_label: __llama_cpp_planned_path}}, recursive=true) }}"
  when: __llama_cpp_plan.origin != 'none'
