---
- name: Check the instances, and take in the defaults of their variables
  ansible.builtin.import_role:
    name: gpufleet.lab.llama_server
    tasks_from: preflight
    public: true
