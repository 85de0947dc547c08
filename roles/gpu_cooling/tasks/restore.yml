---
# The program that is there may be damaged, or have other commands.
- name: Bring the governor's program up to date
  gpufleet.lab._cooling:
    step: install

# By command, since a run that was killed may have left no unit.
- name: Stop the governor, and give the cards their own fans and power limits back  # noqa: command-instead-of-module
  ansible.builtin.command: "{{ item }}"
  loop:
    - systemctl stop gpufleet-cooling
    - "{{ lookup('gpufleet.lab._path', 'COOLING_PROGRAM') }} restore"
  changed_when: true
  failed_when: false
  timeout: 120
