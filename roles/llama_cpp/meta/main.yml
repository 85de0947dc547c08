---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Build llama.cpp for exactly a host's cards.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
