# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: diagnose
short_description: Name what is wrong with a GPU host, and how to fix it
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Errors and warnings come first, each cause before its symptoms; notes follow. A missing fact counts as unknown.
options:
  _input:
    description: C(ansible_facts.gpu), from M(gpufleet.lab.gpu_facts) or M(gpufleet.lab.gpu_probe).
    type: dict
    required: true
  binaries:
    description: Results of M(gpufleet.lab.cuda_binary_info) for this host's cards and driver.
    type: list
    elements: dict
  ignored_cards:
    description: UUIDs, PCI addresses or name patterns of cards to leave out.
    type: list
    elements: str
  driver:
    description:
      - The C(state), C(branch) and C(flavour) that the inventory gives the P(gpufleet.lab.nvidia_driver#role) role.
      - With O(toolchain), it decides whether a fix may advise C(make up).
    type: dict
  toolchain:
    description: The inventory's overrides, as P(gpufleet.lab.toolchain_plan#filter) takes them.
    type: dict
  services:
    description:
      - This host's entry under C(hosts) in the JSON that the C(status) playbook writes.
      - With it, the findings also cover instances and a gateway that are down.
    type: dict
"""

EXAMPLES = r"""
- name: Stop at any error
  ansible.builtin.assert:
    that: ansible_facts.gpu | gpufleet.lab.diagnose | selectattr('severity', '==', 'error') | length == 0
"""

RETURN = r"""
_value:
  description:
    - Findings, each with C(code), C(severity) (V(error), V(warning) or V(note)), C(subject), C(cause) and C(fix).
      docs/troubleshooting.md lists the codes.
  type: list
  elements: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._inventory.filters import over_facts


def diagnose(*args: Any, **kwargs: Any) -> object:
    # Ansible compiles all our filters for each task that uses one, and the doctor's code is large.
    from ..module_utils._doctor import diagnosis

    return diagnosis.diagnose(*args, **kwargs)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"diagnose": over_facts(diagnose)}
