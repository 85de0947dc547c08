---
galaxy_info:
  author: The gpufleet.lab maintainers
  description: Serve every llama-server instance at one OpenAI-compatible address.
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
