---
- name: Record the commit that the tag names
  gpufleet.lab._files:
    files: "{{ __llama_cpp_surveyed.new_tags }}"
  when: __llama_cpp_surveyed.new_tags | length > 0

- name: Pass on the builds that other hosts need
  gpufleet.lab._llama_cpp:
    step: export
    prefix: "{{ __llama_cpp_prefix }}"
    fingerprint: "{{ item }}"
    cache_dir: "{{ llama_cpp_cache_dir }}"
  loop: "{{ __llama_cpp_plan.shares }}"
  timeout: 7200

- name: Start the compile, here or on the build host
  ansible.builtin.include_tasks: compile.yml
  when: __llama_cpp_plan.order is not none

- name: Get the models meanwhile, if this run is to serve them
  ansible.builtin.include_role:
    name: gpufleet.lab.llama_server
    tasks_from: models_early
  vars:
    __gpufleet_converter: "{{ __llama_cpp_work_dir ~ '/converter' if __llama_cpp_started.joined | default(false) and not __llama_cpp_elsewhere else '' }}"
  when:
    - __gpufleet_playbook_checks | default(false) and not lookup('gpufleet.lab._dry_run')
    - __llama_cpp_plan.origin == 'compile' and __llama_cpp_named is not defined

- name: Wait for the compile
  ansible.builtin.include_tasks: compiled.yml
  when: __llama_cpp_plan.order is not none

- name: Put the build into service
  ansible.builtin.include_tasks: switch.yml
  when: __llama_cpp_plan.origin != 'none'
