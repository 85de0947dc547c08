#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_cpp_parcel
short_description: Pack a build for the controller's cache, or unpack one from it
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from pathlib import Path
from typing import Any

from ..module_utils._build import parcel
from ..module_utils._build.store import Store
from ..module_utils._core.module import run_module

ARGUMENTS = {
    "operation": {"type": "str", "required": True, "choices": ["pack", "lacking", "unpack"]},
    "prefix": {"type": "path", "required": True},
    "fingerprint": {"type": "str", "required": True},
    "manifest": {"type": "dict"},
    "folder": {"type": "path"},  # where the parcel's files lie on the host
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    store = Store(Path(params["prefix"]))
    if params["operation"] == "pack":
        return parcel.pack(store.folder(params["fingerprint"]), Path(params["folder"]))
    if params["operation"] == "lacking":
        return {"libraries": parcel.lacking(store, params["manifest"])}
    parcel.unpack(store, params["manifest"], Path(params["folder"]))
    return {"changed": True}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
