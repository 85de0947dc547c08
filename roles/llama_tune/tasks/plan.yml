---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.common
    tasks_from: facts

- name: Plan the instances
  ansible.builtin.import_role:
    name: gpufleet.lab.llama_server
    tasks_from: plan
    public: true
