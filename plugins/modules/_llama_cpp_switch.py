#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_cpp_switch
short_description: Put a build into service, and prune the old ones
extends_documentation_fragment: gpufleet.lab._common.private
options:
  prefix: {type: path, required: true, description: The folder that holds the builds.}
  fingerprint: {type: str, required: true, description: The build's name.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._build.store import Store
from ..module_utils._core.files import as_json
from ..module_utils._core.module import run_module

ARGUMENTS = {
    "prefix": {"type": "path", "required": True},
    "fingerprint": {"type": "str", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    store, name = Store(Path(params["prefix"])), params["fingerprint"]
    if store.current == name:
        return {}
    before, after = (as_json(store.inputs(build) or {}) for build in (store.current, name))
    pruned = [] if check_mode else store.switch(name)
    return {"changed": True, "pruned": pruned, "diff": {"before": before, "after": after}}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
