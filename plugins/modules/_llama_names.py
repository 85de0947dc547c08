#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_names
short_description: Private. Find the files that short names stand for, and record them
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.hub]
options:
  names: {type: list, elements: dict, required: true, description: The names in the inventory.}
  folder: {type: path, required: true, description: The folder that holds the models.}
  keep: {type: bool, required: true, description: Whether to record them.}
"""

EXAMPLES = r"""
[]
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._models import hub
from ..module_utils._models.resolving import resolve_all

ARGUMENTS = {
    **hub.ARGUMENTS,
    "names": {"type": "list", "elements": "dict", "required": True},
    "folder": {"type": "path", "required": True},
    "keep": {"type": "bool", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    patient = replace(hub.Hub.of(params), report=None if check_mode else lambda __: None)
    return {
        "meanings": resolve_all(params["names"], Path(params["folder"]), patient, params["keep"] and not check_mode)
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
