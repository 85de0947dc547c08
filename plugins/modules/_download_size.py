#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _download_size
short_description: Private. Tell whether a file is there, and else how large its download is
extends_documentation_fragment: gpufleet.lab._common.private
options:
  path: {type: path, required: true, description: Where the file belongs.}
  url: {type: str, description: Where it comes from.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.module import run_module
from ..module_utils._models.download import size_of

ARGUMENTS = {"path": {"type": "path", "required": True}, "url": {"type": "str"}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    missing = not Path(params["path"]).exists()
    try:
        return {"missing": missing, "size": size_of(params["url"]) if missing and params["url"] else None}
    except FleetError as error:
        return {"missing": missing, "size": None, "warnings": [f"The run is likely to fail: {error}"]}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
