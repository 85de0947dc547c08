#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_facts
short_description: Report a host's NVIDIA cards, their links, heat and unlocks, the driver and the toolchains
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Reads sysfs first, so cards are found even with no driver, then asks C(nvidia-smi), three times at most.
  - Changes nothing. What cannot be read is V(null), with the reason under the C(unknown) key beside it.
  - Works without root, but then usually cannot read the kernel log.
extends_documentation_fragment: [gpufleet.lab._common, gpufleet.lab._common.gathering]
options:
  fact_path:
    description: Ignored. Ansible passes a play's C(fact_path) to every module in C(ansible_facts_modules).
    type: path
"""

EXAMPLES = r"""
- name: Read the cards
  gpufleet.lab.gpu_facts:

- name: Show their compute capabilities
  ansible.builtin.debug:
    msg: "{{ ansible_facts.gpu.cards | map(attribute='compute_capability') }}"
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: always
  type: complex
  contains:
    gpu:
      description: Cards, driver, unlock, servers, toolchains and host. docs/ansible.md lists every key.
      type: dict
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._facts import gather

ARGUMENTS = {**gather.ARGUMENTS, "fact_path": {"type": "path"}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    gatherer = gather.Gatherer.from_arguments(params)
    return {"ansible_facts": {"gpu": gatherer.gather()}, "warnings": gatherer.warnings}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
