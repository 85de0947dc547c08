---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Hold each card's temperature, and stop its servers before it overheats.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
