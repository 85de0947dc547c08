---
- name: Check the variables
  ansible.builtin.include_tasks: check.yml
  when: not __gpufleet_playbook_checks | default(false)

- name: Tell the other hosts what this one needs and has
  gpufleet.lab._llama_cpp_join:
    gpu: "{{ ansible_facts.gpu }}"
    given_overrides: "{{ __llama_cpp_overrides }}"
    survey: "{{ __llama_cpp_surveyed.survey }}"
    build_host: "{{ llama_cpp_build_host }}"
    one_binary: "{{ llama_cpp_one_binary | bool }}"
    serves: "{{ llama_server_instances | default({}, true) | length > 0 }}"
    cache_dir: "{{ llama_cpp_cache_dir }}"
    fetches_source: "{{ __llama_cpp_source.fetch is not none }}"

- name: Decide where the build comes from
  gpufleet.lab._llama_cpp_assign:
  register: __llama_cpp_plan

- name: Share, compile or copy the build, and put it into service
  ansible.builtin.include_tasks: apply.yml
  when: __llama_cpp_plan.has_work

- name: Keep the build's folder, so that a dry run of the servers sees the build to come
  ansible.builtin.set_fact:
    llama_cpp_result:
      path: "{{ __llama_cpp_path }}"
      fingerprint: "{{ __llama_cpp_name }}"
      origin: "{{ __llama_cpp_plan.origin }}"
  when: __llama_cpp_plan.origin != 'none'
