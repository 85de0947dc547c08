#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _files
short_description: Private. Put several small files in place, or remove some
extends_documentation_fragment: gpufleet.lab._common.private
options:
  files: {type: list, elements: dict, default: [], description: Each file's path and content.}
  absent: {type: list, elements: str, default: [], description: The files and folders to remove.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._core.wanted_files import place_files

ARGUMENTS = {
    "files": {"type": "list", "elements": "dict", "default": []},
    "absent": {"type": "list", "elements": "str", "default": []},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return place_files(params["files"], check_mode, params["absent"])


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
