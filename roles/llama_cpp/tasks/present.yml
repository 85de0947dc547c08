---
- name: Check the variables
  ansible.builtin.include_tasks: preflight.yml
  when: not __gpufleet_playbook_checks | default(false)

- name: Tell the other hosts what this one needs and has
  ansible.builtin.set_fact:
    __llama_cpp_member:
      name: "{{ inventory_hostname }}"
      gpu: "{{ ansible_facts.gpu }}"
      overrides: "{{ __llama_cpp_overrides }}"
      survey: "{{ __llama_cpp_surveyed.survey }}"
      build_host: "{{ llama_cpp_build_host }}"
      one_binary: "{{ llama_cpp_one_binary | bool }}"
      serves: "{{ llama_server_instances | default({}, true) | length > 0 }}"
      cache_dir: "{{ llama_cpp_cache_dir }}"
    __llama_cpp_made: null

- name: Decide where the build comes from
  gpufleet.lab._llama_cpp_assign:
    members: "{{ hostvars | gpufleet.lab._hosts_with('__llama_cpp_member', ansible_play_batch) | map('extract', hostvars, '__llama_cpp_member') }}"
  register: __llama_cpp_plan

- name: Explain the build
  ansible.builtin.debug:
    msg: "{{ __llama_cpp_plan.reasons }}"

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
