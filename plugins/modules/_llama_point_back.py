#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_point_back
short_description: Private. Point the link to the current build back at the one that the servers run
extends_documentation_fragment: gpufleet.lab._common.private
options:
  refused: {type: path, required: true, description: The program that the servers could not run.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._serving.served_build import point_back

ARGUMENTS = {"refused": {"type": "path", "required": True}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return {"changed": not check_mode and point_back(STANDARD, Path(params["refused"]).resolve())}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
