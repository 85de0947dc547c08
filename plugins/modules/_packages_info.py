#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _packages_info
short_description: Private. Tell which packages the host lacks, and the size of their download
extends_documentation_fragment: gpufleet.lab._common.private
options:
  names: {type: list, elements: str, required: true, description: The packages by Debian's names.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._host.distributions import package_name
from ..module_utils._host.managers import manager_of
from ..module_utils._host.system import read_host
from ..module_utils._host.tools import missing_tools

ARGUMENTS = {"names": {"type": "list", "elements": "str", "required": True}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if not (manager := manager_of(host := read_host(Path("/")))):
        return {"missing": params["names"], "size": None, "certain": False}
    change = missing_tools(manager, [package_name(host, name) for name in params["names"]])
    size = manager.download_size(change) if change.install else None
    return {"missing": [package.name for package in change.install], "size": size, "certain": True}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
