#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _conda_prefix
short_description: Private. Create an isolated conda-forge prefix
extends_documentation_fragment: gpufleet.lab._common.private
options:
  path: {type: path, required: true, description: The prefix.}
  packages: {type: list, elements: str, required: true, description: What to install in it.}
  channel: {type: str, required: true, description: The channel's name or address.}
  library: {type: path, required: true, description: The folder that holds py-rattler.}
  force: {type: bool, default: false, description: Create it anew.}
  timeout: {type: int, default: 7200, description: Seconds allowed.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._host import conda

ARGUMENTS = {
    "path": {"type": "path", "required": True},
    "packages": {"type": "list", "elements": "str", "required": True},
    "channel": {"type": "str", "required": True},
    "library": {"type": "path", "required": True},
    "force": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 7200},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    prefix = Path(params["path"])
    due = params["force"] or not conda.is_complete(prefix, params["packages"])
    if due and not check_mode:
        conda.create(prefix, params["packages"], params["channel"], Path(params["library"]), params["timeout"])
    return {"changed": due}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
