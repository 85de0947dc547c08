---
argument_specs:
  main:
    short_description: Diagnose GPU hosts, and change nothing
    description:
      - Sets the fact C(gpu_doctor_findings). It uses root where it can get it, and goes on without where it cannot.
    options:
      gpu_doctor_binaries:
        description:
          - Further programs or build folders to check, by their path on the host. The collection's own build and any
            running servers are always checked.
        type: raw
        default: []
      gpu_doctor_probe:
        description: Also measure the idle cards, with a few seconds of full load each.
        type: bool
        default: false
      gpu_doctor_fail_on:
        description: Fail each host that has a finding of this severity or worse. The report is written first.
        choices: [never, error, warning]
        default: never
      gpu_doctor_report_dir:
        description:
          - The folder on the controller for C(report.json) and C(report.html). A relative path starts from the current
            folder, and an empty value writes no files.
        default: doctor-report
