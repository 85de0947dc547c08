#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _cuda_next_step
short_description: Private. Plan the toolchain, try it, and name the next thing to install
extends_documentation_fragment: gpufleet.lab._common.private
options:
  gpu: {type: dict, required: true, description: The host's facts.}
  overrides: {type: dict, default: {}, description: The user's choices.}
  offers: {type: list, elements: str, description: The toolkit packages on offer.}
  extra_packages: {type: list, elements: str, default: [], description: Further packages to install.}
  order: {type: dict, description: What another host's build needs.}
  driver_waits: {type: bool, default: false, description: Whether the driver waits for a reboot.}
  done: {type: list, elements: str, default: [], description: The steps that this run has taken.}
"""

EXAMPLES = r"""
[]
"""

from functools import partial
from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._cuda.packages import is_superseded
from ..module_utils._cuda.steps import next_step
from ..module_utils._cuda.trial import trial_error

ARGUMENTS = {
    "gpu": {"type": "dict", "required": True},
    "overrides": {"type": "dict", "default": {}},
    "offers": {"type": "list", "elements": "str"},
    "extra_packages": {"type": "list", "elements": "str", "default": []},
    "order": {"type": "dict"},
    "driver_waits": {"type": "bool", "default": False},
    "done": {"type": "list", "elements": "str", "default": []},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    trial = partial(trial_error, extra_packages=params["extra_packages"], timeout=300)
    result = next_step(
        params["gpu"],
        params["overrides"],
        params["offers"],
        params["done"],
        trial,
        params["order"],
        params["driver_waits"],
    )
    return {
        **result,
        "source_superseded": is_superseded(Path("/")),
        "changed": check_mode and result["step"] != "ready",
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
