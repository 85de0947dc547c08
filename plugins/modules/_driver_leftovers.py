#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _driver_leftovers
short_description: Private. Name the files that the nvidia_driver role has to remove
extends_documentation_fragment: gpufleet.lab._common.private
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._driver.config_files import for_removal

ARGUMENTS: dict[str, Any] = {}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    files = for_removal(Path("/"))
    return {
        "files": [{"dest": file["path"], "content": file["content"]} for file in files if file["content"]],
        "absent": [file["path"] for file in files if not file["content"]],
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
