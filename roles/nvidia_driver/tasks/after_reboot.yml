---
# With the settings of the first pass: variables that were given with the role are out of reach here.
- name: See that the driver answers
  ansible.builtin.include_tasks: converge.yml
  vars:
    __nvidia_driver_settings: "{{ __nvidia_driver_asked }}"
