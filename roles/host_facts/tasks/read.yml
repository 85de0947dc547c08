---
- name: Read the cards, driver and toolchains
  gpufleet.lab.gpu_facts:
    toolkit_paths: "{{ gpufleet_toolkit_paths | default([]) }}"
    expected_links: "{{ gpufleet_expected_links | default({}) }}"
