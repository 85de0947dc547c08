---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Work out each card's thresholds
  gpufleet.lab._cooling_plan:
    gpu: "{{ ansible_facts.gpu }}"
    mode: "{{ gpu_cooling_mode }}"
    cards: "{{ gpu_cooling_cards }}"
    metrics: "{{ gpu_cooling_metrics }}"
    ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
  register: __gpu_cooling_plan
