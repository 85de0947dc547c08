# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: driver_plan
short_description: Choose the NVIDIA driver branch and kernel module that run all of a host's cards
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Needs only the cards' PCI device IDs. A driver that is there and suits the cards is kept.
  - Cards that no one driver can run, or a choice that would leave one dead, raise an error that names them.
options:
  _input:
    description: C(ansible_facts.gpu), from M(gpufleet.lab.gpu_facts).
    type: dict
    required: true
  branch:
    description: The branch to have, such as V(580).
    type: raw
  flavour:
    description: The kernel module to have.
    type: str
    choices: [auto, open, proprietary]
  ignored_cards:
    description: UUIDs, PCI addresses or name patterns of cards to leave out.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ ansible_facts.gpu | gpufleet.lab.driver_plan }}"
"""

RETURN = r"""
_value:
  description:
    - C(branch) and C(flavour), which are V(null) for a host with no card, and a list of C(reasons).
    - C(action) is V(keep), V(install), V(switch) or V(none).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..module_utils._driver.plan import driver_plan
from ..plugin_utils._inventory.filters import over_facts


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"driver_plan": over_facts(driver_plan)}
