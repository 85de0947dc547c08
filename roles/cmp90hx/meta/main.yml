---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Deploy, verify and roll back cmp90hx_pwner.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
