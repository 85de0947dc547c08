---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Tell the other hosts what this one runs
  gpufleet.lab._services_info:
    cards: "{{ ansible_facts.gpu.cards }}"
