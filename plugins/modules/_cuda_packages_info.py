#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _cuda_packages_info
short_description: Private. Ask apt or dnf about NVIDIA's repository
extends_documentation_fragment: gpufleet.lab._common.private
options:
  question: {type: str, required: true, choices: [other_sources, offers, drivers], description: What to ask.}
  repository: {type: dict, required: true, description: NVIDIA's repository for this host.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._cuda import packages
from ..module_utils._host.managers import driver_manager_of
from ..module_utils._host.system import read_host

ARGUMENTS = {
    "question": {"type": "str", "required": True, "choices": ["other_sources", "offers", "drivers"]},
    "repository": {"type": "dict", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if params["question"] == "other_sources":
        return {"answer": packages.other_sources(Path("/"), params["repository"]["path"])}
    if not (manager := driver_manager_of(read_host(Path("/")))):
        return {"answer": []}
    if params["question"] == "offers":
        return {"answer": packages.offered_toolkits(manager)}
    return {"answer": sorted({package.name for package in manager.drivers() if package.source == "nvidia"})}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
