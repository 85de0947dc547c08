---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Add or remove NVIDIA's package repository. Private to the collection.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
