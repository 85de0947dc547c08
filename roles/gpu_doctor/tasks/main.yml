---
- name: Look for misspelt variables
  gpufleet.lab._check_spelling:
  run_once: true  # noqa: run-once[task]

- name: Examine the host
  ansible.builtin.import_tasks: examine.yml

- name: Report on the fleet
  gpufleet.lab._doctor_report:
    visits: "{{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, '__gpu_doctor_visit'))) }}"
    folder: "{{ gpu_doctor_report_dir }}"
  run_once: true  # noqa: run-once[task]
  register: __gpu_doctor_report

- name: Keep this host's findings
  ansible.builtin.set_fact:
    gpu_doctor_findings: "{{ __gpu_doctor_report.findings[inventory_hostname] }}"

- name: Fail, if that was asked for
  ansible.builtin.fail:
    msg: "{{ __gpu_doctor_bad | map(attribute='code') | unique | join(', ') }}"
  vars:
    __gpu_doctor_bad: "{{ gpu_doctor_findings | selectattr('severity', 'in', __gpu_doctor_failing[gpu_doctor_fail_on]) }}"
  when: __gpu_doctor_bad | length > 0
