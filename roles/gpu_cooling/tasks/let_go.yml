---
# By command, since a run that was killed may have left no unit.
- name: Stop the governor, and give the cards their own fans and power limits back  # noqa: command-instead-of-module
  ansible.builtin.command: "{{ item }}"
  loop: [systemctl stop gpufleet-cooling, "{{ __gpu_cooling_program }} let-go"]
  changed_when: true
  failed_when: false
  timeout: 120
