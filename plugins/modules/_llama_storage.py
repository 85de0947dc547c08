#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_storage
short_description: Private. List the models and builds, and remove those that nothing uses
extends_documentation_fragment: gpufleet.lab._common.private
options:
  folder: {type: path, required: true, description: The folder that holds the models.}
  wanted: {type: dict, required: true, description: The files that each instance names.}
  builds: {type: list, elements: str, required: true, description: The names of the named builds.}
  unset_for: {type: str, description: The host's name if the inventory says nothing of its instances.}
  remove: {type: bool, default: false, description: Whether to remove what may go.}
"""

EXAMPLES = r"""
[]
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._operate.storage import Storage
from ..module_utils._serving.checks import refuse_unset

ARGUMENTS = {
    "folder": {"type": "path", "required": True},
    "wanted": {"type": "dict", "required": True},
    "builds": {"type": "list", "elements": "str", "required": True},
    "unset_for": {"type": "str"},
    "remove": {"type": "bool", "default": False},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if params["unset_for"]:
        refuse_unset(params["unset_for"], STANDARD.names())
    storage = Storage(Path(params["folder"]), STANDARD, params["wanted"], params["builds"])
    removing = params["remove"] and not check_mode
    with storage.at_rest(removing):
        items = storage.items()
        for item in items:
            if removing and item.removable:
                storage.remove(item)
    return {"changed": params["remove"] and any(item.removable for item in items), "items": list(map(asdict, items))}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
