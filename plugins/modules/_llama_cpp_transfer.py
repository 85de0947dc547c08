#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_cpp_transfer
short_description: Private. Pack a build for the controller's cache, or unpack one from it
extends_documentation_fragment: gpufleet.lab._common.private
options:
  operation: {type: str, required: true, choices: [pack, missing, unpack], description: What to do.}
  prefix: {type: path, required: true, description: The folder that holds the builds.}
  fingerprint: {type: str, required: true, description: The build's name.}
  manifest: {type: dict, description: The build's manifest.}
  folder: {type: path, description: Where the archive and the libraries are.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._build import transfer
from ..module_utils._build.store import Store
from ..module_utils._core.module import run_module

ARGUMENTS = {
    "operation": {"type": "str", "required": True, "choices": ["pack", "missing", "unpack"]},
    "prefix": {"type": "path", "required": True},
    "fingerprint": {"type": "str", "required": True},
    "manifest": {"type": "dict"},
    "folder": {"type": "path"},  # where the build's files lie on the host
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    store = Store(Path(params["prefix"]))
    if params["operation"] == "pack":
        return {"packed": transfer.pack(store.folder(params["fingerprint"]), Path(params["folder"]))}
    if params["operation"] == "missing":
        return {"libraries": transfer.missing_libraries(store, params["manifest"])}
    transfer.unpack(store, params["manifest"], Path(params["folder"]))
    return {"changed": True}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
