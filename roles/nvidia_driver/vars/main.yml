---
__nvidia_driver_settings:
  state: "{{ nvidia_driver_state }}"
  branch: "{{ nvidia_driver_branch }}"
  flavour: "{{ nvidia_driver_flavour }}"
  source: "{{ nvidia_driver_source }}"
  hold: "{{ nvidia_driver_hold | bool }}"
  persistence: "{{ nvidia_driver_persistence | bool }}"
  cmp90hx: "{{ cmp90hx_enabled | default(false) | bool }}"
  cooling: "{{ gpu_cooling_cards | default({}) }}"
  key_fingerprint: "{{ gpufleet_nvidia_key_fingerprint | default('auto') }}"
  ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
