#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_facts
short_description: Report a host's NVIDIA cards, driver, CUDA toolkits and compilers
version_added: 0.1.0
author: The gpufleet.lab maintainers
description:
  - Reads sysfs first, so cards are found even with no driver, then asks C(nvidia-smi) twice.
  - Changes nothing. What cannot be read is V(null), with the reason under the C(unknown) key beside it.
extends_documentation_fragment: [gpufleet.lab._common]
options:
  root:
    description: Prefix for C(/sys), C(/proc) and C(/etc). Toolkits and compilers are always the running system's.
    type: path
    default: /
  nvidia_smi:
    description: The program to ask. By default it is looked for on C(PATH), and where WSL2 and containers put it.
    type: path
  toolkit_paths:
    description: Toolkit roots to look at, besides C(/usr/local/cuda*), C(/opt/cuda*), E(CUDA_HOME) and C(PATH).
    type: list
    elements: path
    default: []
  timeout:
    description: Seconds to wait for each program.
    type: float
    default: 20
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
      description: Cards, driver, toolkits, compilers, glibc, host and tools. docs/facts.md lists every key.
      type: dict
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.module import run_module
from ..module_utils._gpu.facts import gather

ARGUMENTS = {
    "root": {"type": "path", "default": "/"},
    "nvidia_smi": {"type": "path"},
    "toolkit_paths": {"type": "list", "elements": "path", "default": []},
    "timeout": {"type": "float", "default": 20},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if not Path(params["root"]).is_dir():
        raise FleetError(f"root: {params['root']} is not a folder. Leave it out to read the running system.")
    if params["timeout"] <= 0:
        raise FleetError("timeout must be more than 0 seconds.")
    facts, warnings = gather(Path(params["root"]), params["nvidia_smi"], params["toolkit_paths"], params["timeout"])
    return {"ansible_facts": {"gpu": facts}, "warnings": warnings}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
