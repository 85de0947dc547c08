---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Check the cooling's variables against the cards
  gpufleet.lab._cooling:
    step: check
    variables: "{{ __gpu_cooling_variables }}"
    defer: "{{ __gpufleet_defers_errors | default(false) }}"
