---
# Only in this shell's PID namespace: a container's user may have the same number.
- name: End a compile that is still going on
  ansible.builtin.command:
    argv: [sh, -c, 'pkill --signal KILL --ns $$ --nslist pid --uid "$1"', sh, "{{ __llama_cpp_user }}"]
    expand_argument_vars: false
  register: __llama_cpp_ended
  changed_when: __llama_cpp_ended.rc == 0
  failed_when: false
  timeout: 60

- name: Remove the builds and caches
  gpufleet.lab._files:
    absent: ["{{ __llama_cpp_prefix }}", "{{ __llama_cpp_work_dir }}"]
    changes: [{action: remove, subject: "llama.cpp's builds and caches", reason: llama_cpp_state is absent}]

- name: Remove the build user
  ansible.builtin.user:
    name: "{{ __llama_cpp_user }}"
    state: absent

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.host_cleanup
