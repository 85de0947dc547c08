#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _add_clear_up
short_description: Private. Remove what a model that could not be added has left
extends_documentation_fragment: gpufleet.lab._common.private
options:
  model: {type: str, required: true, description: Its name in the inventory.}
  folder: {type: path, required: true, description: The folder of the models.}
  earlier: {type: dict, required: true, description: What the host had before.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._operate.failed_addition import clear_up

ARGUMENTS = {
    "model": {"type": "str", "required": True},
    "folder": {"type": "path", "required": True},
    "earlier": {"type": "dict", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return {"changed": bool(clear_up(STANDARD, Path(params["folder"]), params["earlier"], params["model"]))}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
