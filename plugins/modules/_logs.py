#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _logs
short_description: Private. Read the end of a service's log
extends_documentation_fragment: gpufleet.lab._common.private
options:
  name: {type: str, required: true, description: An instance or the gateway or the governor.}
  lines: {type: int, required: true, description: How many lines to read.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._status.overview import services_here

ARGUMENTS = {"name": {"type": "str", "required": True}, "lines": {"type": "int", "required": True}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    found = [service for name, service in services_here() if name == params["name"]]
    return {"logs": [{"text": one.history(params["lines"]), "follow": one.follow_command()} for one in found]}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
