---  # noqa: galaxy[no-repository]
# `repository` is left out until the project has a public address.
namespace: gpufleet
name: lab
version: 0.3.0
readme: README.md
authors:
  - The gpufleet.lab maintainers
description: Build llama.cpp for exactly the NVIDIA cards in each host, and serve models with it.
license:
  - GPL-3.0-or-later
tags: [linux, infrastructure, nvidia, cuda, llm]
dependencies: {}
# The build ignores .gitignore, and inventories hold private data.
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*.gguf"
  - "*venv*"
  - "inventor*"
  - host_vars
  - group_vars
  - Makefile
  - ansible.cfg
  - doctor-report
  - molecule
  - pyproject.toml
  - requirements
  - tests
