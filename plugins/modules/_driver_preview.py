#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _driver_preview
short_description: Private. List every step that the driver needs, and change nothing
extends_documentation_fragment: gpufleet.lab._common.private
options:
  gpu: {type: dict, required: true, description: The host's facts.}
  settings: {type: dict, required: true, description: The role's variables.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._cooling.declared import wants_low_power_idle
from ..module_utils._core.module import run_module
from ..module_utils._cuda.overrides import read_key_fingerprint
from ..module_utils._driver.step_types import DriverSettings
from ..module_utils._driver.steps import Steps
from ..module_utils._driver.survey import survey
from ..module_utils._host.managers import driver_manager_of
from ..module_utils._plan.driver import preview_driver

ARGUMENTS = {"gpu": {"type": "dict", "required": True}, "settings": {"type": "dict", "required": True}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    root, gpu = Path("/"), params["gpu"]
    settings: DriverSettings = params["settings"]
    settings["key_fingerprint"] = read_key_fingerprint(settings["key_fingerprint"])
    settings["low_power_idle"] = wants_low_power_idle(gpu, params["settings"]["cooling"], settings["ignored_cards"])
    preview = preview_driver(root, Steps(gpu, settings, survey(root, gpu), driver_manager_of(gpu["host"]), []))
    return {**vars(preview), "changes": [change.as_json() for change in preview.changes]}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
