---
argument_specs:
  main:
    short_description: Diagnose GPU hosts, and change nothing
    description:
      - Sets the fact C(gpu_doctor_findings). It uses root where it can get it, and goes on without where it cannot.
    options:
      gpu_doctor_binaries:
        description:
          - Programs or build folders on the host to check. The collection's build and running servers always are.
        type: raw
        default: []
      gpu_doctor_probe:
        description: Also measure the idle cards, with a few seconds of full load each.
        type: bool
        default: false
      gpu_doctor_fail_on:
        description: Fail a host that has a finding this bad or worse, after the report is written.
        choices: [never, error, warning]
        default: never
      gpu_doctor_report_dir:
        description: Where C(report.json) and C(report.html) go, on the controller. Empty writes none.
        default: doctor-report
