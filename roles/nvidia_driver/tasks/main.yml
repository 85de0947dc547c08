---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Bring the driver to the state {{ nvidia_driver_state }}
  ansible.builtin.include_tasks: "{{ 'absent' if nvidia_driver_state in ['absent', 'purged'] else 'present' }}.yml"
