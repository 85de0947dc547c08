---
__gpu_cooling_variables:
  mode: "{{ gpu_cooling_mode }}"
  cards: "{{ gpu_cooling_cards }}"
  metrics: "{{ gpu_cooling_metrics }}"
  ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
