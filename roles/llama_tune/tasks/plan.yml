---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Plan the instances
  ansible.builtin.import_role:
    name: gpufleet.lab.llama_server
    tasks_from: plan
    public: true
