---
- name: Look for misspelt variables
  gpufleet.lab._check_spelling:

- name: Read the cards, driver and toolchains
  gpufleet.lab.gpu_facts:
    toolkit_paths: "{{ gpufleet_toolkit_paths | default([]) }}"
    expected_links: "{{ gpufleet_expected_links | default({}) }}"
  when: ansible_facts.gpu is not defined
