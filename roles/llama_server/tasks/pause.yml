---
- name: Read the services
  ansible.builtin.import_tasks: overview.yml

- name: Let the requests finish, and stop the instances
  gpufleet.lab._llama_pause:
    resume: false
    names: "{{ gpufleet_pause | default([]) }}"
    duration: "{{ gpufleet_pause_for | default('') }}"
    drain_timeout: "{{ __llama_server_drain_seconds }}"
