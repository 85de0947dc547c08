#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _reboot_guard
short_description: Private. Tell whether a reboot is safe and can help, and note the attempt
extends_documentation_fragment: gpufleet.lab._common.private
options:
  gpu: {type: dict, required: true, description: The host's facts.}
  waiting: {type: list, elements: dict, required: true, description: What waits for a reboot.}
  controller: {type: dict, required: true, description: What identifies the controller.}
  built_for: {type: list, elements: str, default: [], description: Kernels whose module a plan has yet to build.}
  note_attempt: {type: bool, default: false, description: Record that a reboot is tried.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._reboot import guard

ARGUMENTS = {
    "gpu": {"type": "dict", "required": True},
    "waiting": {"type": "list", "elements": "dict", "required": True},
    "controller": {"type": "dict", "required": True},
    "built_for": {"type": "list", "elements": "str", "default": []},
    "note_attempt": {"type": "bool", "default": False},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    objection = guard.objection(Path("/"), params["gpu"], params["waiting"], params["controller"], params["built_for"])
    if params["note_attempt"] and not (objection or check_mode):
        guard.note_attempt(Path("/"), params["waiting"])
    return {"objection": objection}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
