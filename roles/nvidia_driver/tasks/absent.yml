---
- name: Remove a driver that this role brought to the host
  gpufleet.lab._driver:
    step: change
    job: {step: purge}
    changes: [{action: remove, subject: the driver, reason: nvidia_driver_state is purged}]
  when: nvidia_driver_state == 'purged'

- name: Look for the role's settings
  gpufleet.lab._driver_leftovers:
  register: __nvidia_driver_left

- name: Remove the role's settings
  gpufleet.lab._files:
    files: "{{ __nvidia_driver_left.files }}"
    absent: "{{ __nvidia_driver_left.absent }}"
    changes: [{action: remove, subject: "the driver's package settings", reason: "nvidia_driver_state is {{ nvidia_driver_state }}"}]

- name: Remove NVIDIA's repository, if nothing needs it
  ansible.builtin.import_role:
    name: gpufleet.lab.nvidia_repository
    tasks_from: absent

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.host_cleanup
