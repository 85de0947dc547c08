---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Look for models and servers
  gpufleet.lab._adopt:
    step: survey
    source: "{{ gpufleet_adopt_from | default(none) }}"
    file: "{{ gpufleet_adopt_file | default(none) }}"
    binary: "{{ llama_server_binary }}"
    inventory: "{{ __llama_server_inventory }}"
    gateway:
      enabled: "{{ llama_gateway_enabled | default(false) }}"
      port: "{{ llama_gateway_port | default(8000) }}"
  timeout: 3600

- name: Show the entries, and what is not carried over
  gpufleet.lab._adopt:
    step: report
    source: "{{ gpufleet_adopt_from | default(none) }}"
  run_once: true  # noqa: run-once[task]
