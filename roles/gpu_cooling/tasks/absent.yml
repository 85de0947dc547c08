---
- name: Stop the governor
  ansible.builtin.import_tasks: let_go.yml

- name: Remove the governor
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - "{{ __gpu_cooling_units.gate }}"
    - /etc/systemd/system/multi-user.target.wants/gpufleet-cooling.service
    - "{{ __gpu_cooling_units.unit }}"
    - "{{ __gpu_cooling_program }}"
    - "{{ __gpu_cooling_folder }}"
    - /run/gpufleet-cooling
    - "{{ __gpu_cooling_config }}"

- name: Let systemd forget the gate
  ansible.builtin.systemd_service:
    daemon_reload: true

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.host_cleanup
