---
- name: Examine the hosts and report on them
  block:
    - name: Look for misspelt variables
      gpufleet.lab._check_spelling:

    - name: Examine the host
      ansible.builtin.import_tasks: examine.yml

  # The last host to get here writes the report, so each one has to.
  always:
    - name: Report on the fleet
      gpufleet.lab._doctor_report:
        folder: "{{ gpu_doctor_report_dir }}"
      register: __gpu_doctor_report

- name: Keep this host's findings
  ansible.builtin.set_fact:
    gpu_doctor_findings: "{{ __gpu_doctor_report.findings }}"

- name: Fail, if that was asked for
  ansible.builtin.fail:
    msg: "{{ __gpu_doctor_bad | map(attribute='code') | unique | join(', ') }}"
  vars:
    __gpu_doctor_bad: "{{ gpu_doctor_findings | selectattr('severity', 'in', __gpu_doctor_failing[gpu_doctor_fail_on]) }}"
  when: __gpu_doctor_bad | length > 0
