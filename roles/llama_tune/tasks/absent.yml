---
- name: Forget the results
  gpufleet.lab._llama_tune:
    state: absent
    names: "{{ llama_tune_instances }}"
