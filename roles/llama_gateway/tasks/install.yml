---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Install HAProxy
  ansible.builtin.include_role:
    name: gpufleet.lab.host_haproxy

- name: Run the gateway
  ansible.builtin.import_tasks: run.yml
