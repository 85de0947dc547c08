#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _logs
short_description: Private. Read the end of a service's log
extends_documentation_fragment: gpufleet.lab._common.private
options:
  name: {type: str, required: true, description: An instance or a model on a shelf or the gateway or the governor.}
  lines: {type: int, required: true, description: How many lines to read.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._llama.failures import lines_of_model
from ..module_utils._status.overview import models_here, services_here

_SEARCHED_LINES = 100_000

ARGUMENTS = {"name": {"type": "str", "required": True}, "lines": {"type": "int", "required": True}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    services, asked, lines = services_here(), params["name"], params["lines"]
    logs = [(service, service.history(lines)) for name, service in services if name == asked]
    for (instance, key), names in () if logs else models_here().items():
        if asked in names:
            shelf = next(service for name, service in services if name == instance)
            logs.append((shelf, "\n".join(lines_of_model(shelf.history(_SEARCHED_LINES), key)[-lines:])))
    return {"logs": [{"text": text, "follow": service.follow_command()} for service, text in logs]}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
