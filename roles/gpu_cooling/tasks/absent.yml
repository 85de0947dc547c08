---
- name: Stop the governor
  ansible.builtin.import_tasks: restore.yml

- name: Remove the governor
  gpufleet.lab._files:
    absent: >-
      {{ query('gpufleet.lab._path', 'COOLING_GATE', 'COOLING_ENABLED', 'COOLING_UNIT', 'COOLING_PROGRAM',
               'COOLING_LIBRARIES', 'COOLING_RUN', 'COOLING_CONFIG') }}
    changes: "{{ __gpu_cooling_plan.changes }}"

- name: Let systemd forget the gate
  ansible.builtin.systemd_service:
    daemon_reload: true

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.host_cleanup
