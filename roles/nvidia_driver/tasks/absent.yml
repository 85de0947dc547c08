---
- name: Remove a driver that this role brought to the host
  gpufleet.lab._driver_change:
    step: {step: purge}
    host: "{{ ansible_facts.gpu.host }}"
  when: nvidia_driver_state == 'purged'

- name: Look for the role's settings
  gpufleet.lab._driver_leftovers:
  register: __nvidia_driver_next

- name: Remove the role's settings
  ansible.builtin.import_tasks: files.yml

- name: Remove NVIDIA's repository, if nothing needs it
  ansible.builtin.import_role:
    name: gpufleet.lab.nvidia_repository
    tasks_from: absent

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.host_cleanup
