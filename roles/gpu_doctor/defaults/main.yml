---
gpu_doctor_binaries: []
gpu_doctor_probe: false
gpu_doctor_fail_on: never
gpu_doctor_report_dir: doctor-report
