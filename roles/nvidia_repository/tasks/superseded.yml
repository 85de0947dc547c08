---
- name: Withdraw our apt source and pin, now that the owner has added NVIDIA's repository
  gpufleet.lab._files:
    absent: ["{{ __nvidia_repository_files.apt_source }}", "{{ __nvidia_repository_files.apt_pin }}"]
    changes: [{action: remove, subject: "our apt source and pin for NVIDIA's repository", reason: the host has a source of its own for it}]
