# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: gpu_groups
short_description: Name the inventory groups that a host's cards put it in
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - The playbook C(gpufleet.lab.groups) adds hosts to these groups. docs/ansible.md lists them.
options:
  _input:
    description: C(ansible_facts.gpu), from M(gpufleet.lab.gpu_facts).
    type: dict
    required: true
  ignored_cards:
    description: UUIDs, PCI addresses or name patterns of cards to leave out.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Join the groups
  ansible.builtin.group_by:
    key: "{{ item }}"
  loop: "{{ ansible_facts.gpu | gpufleet.lab.gpu_groups }}"
"""

RETURN = r"""
_value:
  description: Group names, such as V(gpu_architecture_ampere), V(gpu_unlock_capped) and V(gpu_link_narrow).
  type: list
  elements: str
"""

from collections.abc import Callable
from typing import Any

from ..module_utils._gpu.groups import group_names
from ..plugin_utils._inventory.filters import over_facts


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"gpu_groups": over_facts(group_names)}
