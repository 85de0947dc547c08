#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _driver_next_step
short_description: Private. Plan the driver, and name the next thing to do for it
extends_documentation_fragment: gpufleet.lab._common.private
options:
  gpu: {type: dict, required: true, description: The host's facts.}
  settings: {type: dict, required: true, description: The role's variables.}
  done: {type: list, elements: str, default: [], description: The steps that this run has taken.}
  plans: {type: bool, default: false, description: Whether to go on through all steps without taking them.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._cooling.declared import wants_low_power_idle
from ..module_utils._core.module import run_module
from ..module_utils._cuda.overrides import read_key_fingerprint
from ..module_utils._cuda.packages import is_superseded
from ..module_utils._driver import config_files
from ..module_utils._driver.changes import changes_of
from ..module_utils._driver.step_types import DriverSettings
from ..module_utils._driver.steps import Steps
from ..module_utils._driver.survey import survey
from ..module_utils._host.managers import driver_manager_of
from ..module_utils._model.change import as_dicts
from ..module_utils._plan.driver import preview_driver

# Whether a kept driver lacks anything that can be had shows only after a refresh.
_LOOKING = ("refresh", "keep")

ARGUMENTS = {
    "gpu": {"type": "dict", "required": True},
    "settings": {"type": "dict", "required": True},
    "done": {"type": "list", "elements": "str", "default": []},
    "plans": {"type": "bool", "default": False},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    root, gpu = Path("/"), params["gpu"]
    settings: DriverSettings = params["settings"]
    settings["key_fingerprint"] = read_key_fingerprint(settings["key_fingerprint"])
    settings["low_power_idle"] = wants_low_power_idle(gpu, params["settings"]["cooling"], settings["ignored_cards"])
    steps = Steps(gpu, settings, survey(root, gpu), driver_manager_of(gpu["host"]), params["done"])
    superseded = is_superseded(root)
    if params["plans"]:
        preview = preview_driver(root, steps)
        nothing_to_do = {"step": "ready", "files": [], "run_daemon": False, "source_superseded": superseded}
        return {**vars(preview), **nothing_to_do, "changes": as_dicts(preview.changes)}
    result = steps.next()
    return {
        **result,
        "changes": as_dicts(changes_of(root, steps, result)),
        "files": config_files.for_step(root, steps, result),
        "source_superseded": superseded,
        "run_daemon": config_files.wants_daemon(root, steps, result),
        "changed": check_mode and result["step"] != "ready" and (result["step"], result["plan"]["action"]) != _LOOKING,
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
