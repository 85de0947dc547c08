---
- name: Tell the other hosts what this one needs and has
  gpufleet.lab._llama_cpp:
    step: join
    member:
      given_overrides: "{{ __llama_cpp_overrides }}"
      survey: "{{ __llama_cpp_surveyed.survey }}"
      build_host: "{{ llama_cpp_build_host }}"
      one_binary: "{{ llama_cpp_one_binary | bool }}"
      serves: "{{ llama_server_instances | default({}, true) | length > 0 or __llama_cpp_surveyed.for_rpc | length > 0 }}"
      cache_dir: "{{ llama_cpp_cache_dir }}"
      fetches_source: "{{ __llama_cpp_source.fetch is not none }}"
      build_name: "{{ __llama_cpp_label }}"

- name: Decide where the build comes from
  gpufleet.lab._llama_cpp:
    step: assign
  register: __llama_cpp_plan

- name: Share, compile or copy the build, and put it into service
  ansible.builtin.include_tasks: apply.yml
  when: __llama_cpp_plan.has_work or __llama_cpp_surveyed.new_tags | length > 0
