---
- name: Pass on the builds that other hosts need
  gpufleet.lab._llama_cpp_export:
    prefix: "{{ __llama_cpp_prefix }}"
    fingerprint: "{{ item }}"
    cache_dir: "{{ llama_cpp_cache_dir }}"
  loop: "{{ __llama_cpp_plan.shares }}"
  timeout: 7200

- name: Compile, here or on the build host
  ansible.builtin.include_tasks: compile.yml
  when: __llama_cpp_plan.order is not none

- name: Put the build into service
  ansible.builtin.include_tasks: switch.yml
  when: __llama_cpp_plan.origin != 'none'
