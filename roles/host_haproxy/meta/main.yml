---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Install HAProxy, without its own service. Private to the collection.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
