---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

# After a reboot, variables that were given with the role are out of reach.
- name: Keep the settings
  ansible.builtin.set_fact:
    __cmp90hx_asked: "{{ __cmp90hx_settings }}"

- name: Look at the host
  ansible.builtin.import_tasks: look.yml
