---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Diagnose GPU hosts, and change nothing.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
