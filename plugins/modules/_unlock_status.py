#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _unlock_status
short_description: Private. Choose gpu-unlock's targets, and say what is due and how the last boot went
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

from ..module_utils._core import paths, records
from ..module_utils._core.module import run_module
from ..module_utils._driver.survey import survey
from ..module_utils._unlock import initramfs, inputs, outcome, packages
from ..module_utils._unlock.role_types import TargetPlan
from ..module_utils._unlock.targets import plan_targets

ARGUMENTS = {"gpu": {"type": "dict", "required": True}, "settings": {"type": "dict", "required": True}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    root, gpu, settings = Path("/"), params["gpu"], params["settings"]
    record = records.GPU_UNLOCK.read(paths.under(root, paths.GPU_UNLOCK_RECORD))
    # Before anything that could fail: a dead card has no UUID or name to be chosen by.
    if settings["present"] and record is not None and (dead_target := outcome.dead_target(gpu)):
        return {"dead_target": dead_target, "record": record}
    plan = plan_targets(gpu, settings) if settings["present"] else TargetPlan(targets=[], reasons=[])
    # The first release stored the reason for a rollback under this key.
    rollback = None if settings["retry"] or not plan["targets"] else (record or {}).get("retreat")
    targets = [] if rollback else plan["targets"]
    if rollback:
        plan["reasons"] = [f"The unlock stays off. {rollback} To try again, run once with -e gpu_unlock_retry=true."]
    concerned = targets or record is not None or gpu["unlock"]["active"]
    installed = packages.installed_packages(gpu["host"]) if concerned else []
    # An unlock that the owner set up by hand is not judged here.
    by_hand = not targets and record is None and (installed or gpu["unlock"]["configured"])
    result = {
        "targets": targets,
        "reasons": plan["reasons"],
        "record": record,
        "rollback": rollback,
        "installed": installed,
        "format": packages.package_format(gpu["host"]),
        "dead_target": None,
        "waiting": [] if by_hand else outcome.waiting(gpu, targets) or outcome.stale_options(root, targets, settings),
        "doubts": outcome.doubts(gpu, targets),
    }
    if not targets:
        return result
    source, found = inputs.read_repository(settings["source"], "gpu_unlock_source"), survey(root, gpu)
    packages.refuse_unsafe(root, gpu["host"], found, bool(installed))
    build = installed != sorted(packages.PACKAGES) or (record or {}).get("commit") != source["commit"]
    unproven = initramfs.unproven(found.kernels)
    return {
        **result,
        "source": source,
        "inputs": inputs.read_downloads(settings["inputs"], settings["inputs_dir"]),
        "build": build,
        "prove": build or bool(unproven),
        "tools": packages.build_tools(root, gpu["host"], found)
        if build or any(not k.headers for k in unproven)
        else [],
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
