#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _cuda_packages_info
short_description: Ask apt or dnf about NVIDIA's repository
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._cuda import packages
from ..module_utils._driver.managers import Apt, Dnf

ARGUMENTS = {
    "question": {
        "type": "str",
        "required": True,
        "choices": ["other_sources", "offers", "drivers", "additions", "dependants"],
    },
    "repository": {"type": "dict", "required": True},
    "packages": {"type": "list", "elements": "str", "default": []},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    repository = params["repository"]
    if params["question"] == "other_sources":
        return {"answer": packages.other_sources(Path("/"), repository["path"])}
    if params["question"] == "dependants":
        others = packages.dependants(repository["manager"], params["packages"])
        warnings = [f"The CUDA packages stay, since these depend on them: {', '.join(others)}."] if others else []
        return {"answer": others, "warnings": warnings}
    if params["question"] == "offers":
        return {"answer": packages.offered_toolkits(repository["manager"])}
    if params["question"] == "drivers":
        manager = Apt(repository["path"]) if repository["manager"] == "apt" else Dnf()
        return {"answer": sorted({package.name for package in manager.drivers() if package.source == "nvidia"})}
    return {"answer": packages.simulate(repository["manager"], params["packages"])}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
