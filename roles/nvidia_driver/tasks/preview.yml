---
- name: Plan each step of the driver
  gpufleet.lab._plan_driver:
    settings: "{{ __nvidia_driver_settings }}"
  when: nvidia_driver_state not in ['absent', 'purged']

- name: Plan the removal
  when: nvidia_driver_state in ['absent', 'purged']
  block:
    - name: Look for a driver that this role brought to the host
      gpufleet.lab._driver_change:
        step: {step: purge}
        host: "{{ ansible_facts.gpu.host }}"
      register: __nvidia_driver_purge
      when: nvidia_driver_state == 'purged'

    - name: Note its removal  # noqa: no-handler
      gpufleet.lab._plan_add:
        changes: [{action: remove, subject: the driver, reason: nvidia_driver_state is purged}]
      when: __nvidia_driver_purge is changed

    - name: Look for the role's settings
      gpufleet.lab._driver_leftovers:
      register: __nvidia_driver_next

    - name: Note their removal
      gpufleet.lab._plan_add:
        changes: [{action: remove, subject: "the driver's package settings", reason: "nvidia_driver_state is {{ nvidia_driver_state }}"}]
      when: __nvidia_driver_next.files | length > 0
