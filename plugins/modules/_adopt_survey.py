#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _adopt_survey
short_description: Private. Find the models and servers that a host has, or the files that commands name
extends_documentation_fragment: gpufleet.lab._common.private
options:
  commands: {type: list, elements: dict, description: The servers that a file on the controller starts.}
  folder: {type: str, description: The one folder to look in.}
  models_dir: {type: path, required: true, description: The folder that holds the collection's own models.}
  binary: {type: path, required: true, description: The llama-server program. It need not be there yet.}
"""

EXAMPLES = r"""
[]
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..module_utils._adopt.found import Found
from ..module_utils._adopt.survey import in_store, on_host, survey
from ..module_utils._core.module import run_module
from ..module_utils._gateway.control import last_configured
from ..module_utils._models.resolving import expand_home
from ..module_utils._status.gateway import STANDARD

ARGUMENTS = {
    "commands": {"type": "list", "elements": "dict"},
    "folder": {"type": "str"},
    "models_dir": {"type": "path", "required": True},
    "binary": {"type": "path", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if params["commands"]:
        given = [Found(**command) for command in params["commands"]]
    elif name := params["folder"]:
        given = list(in_store(Path(expand_home(name, "gpufleet_adopt_from") if name.startswith("~") else name)))
    else:
        given = on_host(Path(params["models_dir"]))
    seen = survey(given, Path(params["binary"]))
    gateway = last_configured(STANDARD)
    return {**seen, "found": list(map(asdict, seen["found"])), "gateway_port": gateway and gateway.port}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
