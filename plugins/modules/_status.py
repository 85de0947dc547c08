#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _status
short_description: Private. Read the state of the cards, the instances, the governor and the gateway, and change nothing
extends_documentation_fragment: gpufleet.lab._common.private
options:
  instances: {type: list, elements: str, default: [], description: The instances that the inventory names.}
  disabled: {type: list, elements: str, default: [], description: Those of them that are not to run.}
  gateway: {type: bool, default: false, description: Whether the inventory asks for a gateway here.}
  ignored_cards: {type: raw, description: The cards to leave out.}
  address: {type: str, description: The address by which the controller reaches the host.}
  patience: {type: float, default: 3, description: Seconds to wait for a service's answer.}
  gpu: {type: dict, description: The host's facts if they have just been read.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._status.asking import Question
from ..module_utils._status.host import read_status

ARGUMENTS = {
    "instances": {"type": "list", "elements": "str", "default": []},
    "disabled": {"type": "list", "elements": "str", "default": []},
    "gateway": {"type": "bool", "default": False},
    "ignored_cards": {"type": "raw"},
    "address": {"type": "str"},
    "patience": {"type": "float", "default": Question.patience},
    "gpu": {"type": "dict"},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    gpu = params.pop("gpu")
    return {"status": read_status(Question(**params), gpu)}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
