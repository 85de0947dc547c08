---
# By command, since a run that was killed may have left no unit.
- name: Stop the governor, and give the cards their own fans and power limits back  # noqa: command-instead-of-module
  ansible.builtin.command: "{{ item }}"
  loop:
    - systemctl stop gpufleet-cooling
    # The other name of `restore`, and the only one that a program from the first release knows.
    - "{{ lookup('gpufleet.lab._path', 'COOLING_PROGRAM') }} let-go"
  changed_when: true
  failed_when: false
  timeout: 120
