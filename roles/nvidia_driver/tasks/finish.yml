---
- name: Write the pins and the hold
  ansible.builtin.include_tasks: files.yml
  when: __nvidia_driver_next.files | length > 0

- name: Make way for the owner's own source
  ansible.builtin.include_role:
    name: gpufleet.lab.nvidia_repository
    tasks_from: superseded
  when: __nvidia_driver_next.source_superseded

- name: Stop at a driver that does not answer
  gpufleet.lab._driver:
    step: explain
    settings: "{{ __nvidia_driver_asked }}"
  when: __nvidia_driver_next.faulty | default(false)

- name: Run the persistence daemon
  ansible.builtin.systemd_service:
    name: nvidia-persistenced
    enabled: true
    state: started
  timeout: 300
  when: __nvidia_driver_next.run_daemon
