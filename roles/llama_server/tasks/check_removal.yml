---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Make a dry run of the workers' removal
  gpufleet.lab._llama_remote:
    step: unlend
    present: false
    drain_timeout: "{{ __llama_server_drain_seconds }}"
  check_mode: true
  changed_when: false
