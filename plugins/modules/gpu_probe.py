#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_probe
short_description: Measure each card's arithmetic and copy rates, and tell whether it is capped
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Puts a full load on one card at a time for a few seconds, through the driver's library alone. No toolkit is needed.
  - Changes no setting. It leaves out a card that is in use or within 5 degrees of its limit, and all in check mode.
  - Sets C(ansible_facts.gpu) as M(gpufleet.lab.gpu_facts) does, with each card's unlock and link corrected by the
    measurement.
extends_documentation_fragment: [gpufleet.lab._common, gpufleet.lab._common.gathering]
options:
  cards:
    description: UUIDs, PCI addresses or name patterns. Every card by default.
    type: list
    elements: raw
    default: []
  force:
    description: Also measure a card that is in use. That slows its work, and may leave the verdict undecided.
    type: bool
    default: false
  warm_up:
    description: Seconds of load before the timing starts, at most 30. Consumer cards raise their clocks slowly.
    type: float
    default: 3
"""

EXAMPLES = r"""
- name: Measure the idle cards
  gpufleet.lab.gpu_probe:
  register: probe

- name: Insist that none is capped
  ansible.builtin.assert:
    that: probe.cards | selectattr('verdict', '==', 'capped') | length == 0
"""

RETURN = r"""
cards:
  description: One result for each chosen card. It is also the card's C(probe) fact.
  returned: success
  type: list
  elements: dict
  contains:
    address:
      description: The card.
      type: str
    measured:
      description: If false, C(reason) says why, and the figures are absent.
      type: bool
    verdict:
      description: V(capped), V(unlocked) or V(undecided).
      type: str
    tflops:
      description: C(fp16), C(fp16_fp32) and C(bf16) matrix rates, V(null) where the card has none, and C(fp32).
      type: dict
    accumulation_ratio:
      description: C(fp16_fp32) over C(fp16).
      type: float
    copy_gb_per_s:
      description: C(to_card) and C(from_card).
      type: dict
    link:
      description:
        - C(generation) and C(width) as read during the copies, the C(generation_at_least) that the copy speed takes,
          and whether the generation is thereby C(proven).
      type: dict
"""

from ..module_utils._core.module import run_module
from ..module_utils._facts import gather
from ..module_utils._probe.run import probe

ARGUMENTS = {
    **gather.ARGUMENTS,
    "cards": {"type": "list", "elements": "raw", "default": []},
    "force": {"type": "bool", "default": False},
    "warm_up": {"type": "float", "default": 3},
}


def main() -> None:
    run_module(ARGUMENTS, probe)


if __name__ == "__main__":
    main()
