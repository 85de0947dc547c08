#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _add_ask
short_description: Private. Get an answer from one model of a shelf
extends_documentation_fragment: gpufleet.lab._common.private
options:
  instance: {type: str, required: true, description: The shelf.}
  key: {type: str, required: true, description: The model's name on it.}
  systemd: {type: bool, required: true, description: Whether the host has systemd.}
  python: {type: str, required: true, description: The Python that runs the launcher.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._deployed.services import Services
from ..module_utils._operate.first_answer import ask_added

ARGUMENTS = {
    "instance": {"type": "str", "required": True},
    "key": {"type": "str", "required": True, "no_log": False},
    "systemd": {"type": "bool", "required": True},
    "python": {"type": "str", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    services = Services(STANDARD, params["systemd"], params["python"])
    return {"reply": ask_added(services, params["instance"], params["key"])}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
