---
- name: Plan the main build
  ansible.builtin.import_tasks: preview_build.yml

- name: Let the servers see the build to come
  ansible.builtin.set_fact:
    llama_cpp_result:
      path: "{{ __llama_cpp_planned_path }}"
      builds: {}
  when: __llama_cpp_plan.origin != 'none'

- name: Plan each named build
  ansible.builtin.include_tasks: preview_named.yml
  loop: "{{ llama_cpp_builds | default({}, true) | sort }}"
  loop_control:
    loop_var: __llama_cpp_named
