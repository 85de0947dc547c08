---
- name: Look for the builds and caches
  ansible.builtin.stat:
    path: "{{ item }}"
  loop: ["{{ __llama_cpp_prefix }}", "{{ __llama_cpp_work_dir }}"]
  register: __llama_cpp_found

- name: Note their removal
  gpufleet.lab._plan_add:
    changes: [{action: remove, subject: "llama.cpp's builds and caches", reason: llama_cpp_state is absent}]
  when: __llama_cpp_found.results | selectattr('stat.exists') | length > 0
