#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_cpp_switch
short_description: Private. Put a build into service, and prune the old ones
extends_documentation_fragment: gpufleet.lab._common.private
options:
  prefix: {type: path, required: true, description: The folder that holds the builds.}
  fingerprint: {type: str, required: true, description: The build's name.}
  name: {type: str, default: '', description: Its name in the inventory if it is not the main build.}
  reason: {type: str, required: true, description: Why it replaces the build in service.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._build.changes import subject_of
from ..module_utils._build.store import Store
from ..module_utils._core.files import as_json
from ..module_utils._core.module import run_module
from ..module_utils._model.change import Action, Change, as_dicts

ARGUMENTS = {
    "prefix": {"type": "path", "required": True},
    "fingerprint": {"type": "str", "required": True},
    "name": {"type": "str", "default": ""},
    "reason": {"type": "str", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    store, name = Store(Path(params["prefix"]), params["name"]), params["fingerprint"]
    if store.current == name:
        return {}
    before, after = (as_json(store.inputs(build) or {}) for build in (store.current, name))
    pruned = [] if check_mode else store.switch(name)
    changes = [Change(Action.SWITCH, subject_of(params["name"], name), params["reason"])]
    changes += [Change(Action.REMOVE, subject_of("", old), "it is older than the previous one") for old in pruned]
    return {
        "changed": True,
        "changes": as_dicts(changes),
        "diff": {"before": before, "after": after},
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
