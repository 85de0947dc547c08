---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Keep, install or switch the NVIDIA driver that suits a host's cards.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
