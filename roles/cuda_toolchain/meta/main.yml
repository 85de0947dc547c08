---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Reuse or install the CUDA toolkit and GCC that suit a host's cards.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
