---
- name: Forget the results
  gpufleet.lab._llama_tune_forget:
    names: "{{ llama_tune_instances }}"
