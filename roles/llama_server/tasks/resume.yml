---
- name: Read the services
  ansible.builtin.import_tasks: overview.yml

- name: Start the instances, and get an answer from each
  gpufleet.lab._llama_pause:
    resume: true
    names: "{{ gpufleet_pause | default([]) }}"
    drain_timeout: "{{ __llama_server_drain_seconds }}"
