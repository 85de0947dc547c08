---
- name: Read the services
  ansible.builtin.import_tasks: overview.yml

- name: Drain, restart and prove what the last run changed, one host at a time
  gpufleet.lab._llama_rollback:
    drain_timeout: "{{ __llama_server_drain_seconds }}"
    instances: "{{ llama_server_instances }}"
    api_key: "{{ llama_server_api_key }}"
  throttle: 1
