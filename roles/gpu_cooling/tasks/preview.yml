---
- name: Compare the governor with the variables
  gpufleet.lab._plan_cooling:
    variables: "{{ __gpu_cooling_variables }}"
