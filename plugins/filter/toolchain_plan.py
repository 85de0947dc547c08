# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: toolchain_plan
short_description: Choose the CUDA toolkit, GCC, architectures and flags that will build and run on a host
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Prefers what is installed, and gives the reason for each choice. A missing fact counts as unknown.
  - A host or an override that cannot work raises an error that names the card and the rule.
options:
  _input:
    description: C(ansible_facts.gpu), from M(gpufleet.lab.gpu_facts).
    type: dict
    required: true
  toolkit:
    description: A version such as V(12.9), a major version, or the folder of an installed toolkit.
    type: raw
  host_compiler:
    description: A GCC major version, or the path of a C(g++).
    type: raw
  architectures:
    description: CMake architectures, such as V(86-real). They must cover every card.
    type: raw
  cuda_flags:
    description: Flags for nvcc, added to the plan's own.
    type: raw
  source:
    description: Where a toolkit may come from.
    type: str
    choices: [auto, nvidia, conda, installed]
    default: auto
  ignored_cards:
    description: UUIDs, PCI addresses or name patterns of cards to leave out.
    type: list
    elements: str
  key_fingerprint:
    description: The fingerprint that the key of NVIDIA's repository must have, instead of the known one.
    type: str
"""

EXAMPLES = r"""
- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ ansible_facts.gpu | gpufleet.lab.toolchain_plan }}"

- name: Insist on CUDA 12.8
  ansible.builtin.debug:
    msg: "{{ ansible_facts.gpu | gpufleet.lab.toolchain_plan(toolkit='12.8') }}"
"""

RETURN = r"""
_value:
  description:
    - C(toolkit) has C(version), C(installed), C(source), C(root) and C(nvcc). C(host_compiler) has C(major),
      C(installed) and C(path). Both are V(null) for a host with no card.
    - C(architectures), C(cuda_flags), C(compute_capabilities) and C(reasons) are lists. C(driver_cuda) is the CUDA
      version of the driver that was planned for.
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..module_utils._cuda.plan import toolchain_plan
from ..plugin_utils._inventory.filters import over_facts


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"toolchain_plan": over_facts(lambda gpu, **overrides: toolchain_plan(gpu, overrides))}
