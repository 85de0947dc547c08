---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Reboot hosts one at a time, and list what waits. Private to the collection.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
