---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

# After a reboot, variables that were given with the role are out of reach.
- name: Keep the settings
  ansible.builtin.set_fact:
    __gpu_unlock_asked: "{{ __gpu_unlock_settings }}"

- name: Look at the host
  ansible.builtin.import_tasks: look.yml

- name: Be the first to look after a reboot, before a dead driver stops the run
  gpufleet.lab._waiting:
    step: note
    role: gpu_unlock
    entries: []
