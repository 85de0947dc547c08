---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Describe the variables that several roles and playbooks share.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
