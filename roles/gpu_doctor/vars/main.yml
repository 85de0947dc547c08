---
__gpu_doctor_named: "{{ [gpu_doctor_binaries] | flatten | select }}"
__gpu_doctor_arguments:
  toolkit_paths: "{{ gpufleet_toolkit_paths | default([]) }}"
  expected_links: "{{ gpufleet_expected_links | default({}) }}"
__gpu_doctor_failing:
  never: []
  error: [error]
  warning: [error, warning]
