---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Measure the fastest settings for llama-server instances.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
