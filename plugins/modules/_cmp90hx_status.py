#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _cmp90hx_status
short_description: Private. Check a CMP 90HX host, and name the next thing to do for it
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

from ..module_utils._core.module import run_module
from ..module_utils._core.process import run
from ..module_utils._driver.survey import read_kernels
from ..module_utils._host.distributions import distribution_of
from ..module_utils._unlock import pwner_plan
from ..module_utils._unlock.cmp90hx import GEN2_SERVICE
from ..module_utils._unlock.inputs import read_repository
from ..module_utils._unlock.pwner_run import read_state

ARGUMENTS = {"gpu": {"type": "dict", "required": True}, "settings": {"type": "dict", "required": True}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    gpu, settings, record = params["gpu"], params["settings"], read_state()
    if not settings["present"]:
        return {"record": record}
    pwner_plan.refuse_unfit(gpu, settings, record)
    # Only the first digits of upstream's commits are known.
    sources = {
        "pwner": read_repository(settings["source"], "cmp90hx_source", 8),
        "nested": read_repository(settings["nested_source"], "cmp90hx_nested_source", 8),
    }
    gen2 = run(["systemctl", "is-active", GEN2_SERVICE], 60).output.strip()
    kernels = read_kernels(Path("/"), gpu["driver"])
    coming = [] if any(k.running and k.boots_next for k in kernels) else [k.release for k in kernels if k.boots_next]
    step = pwner_plan.next_step(gpu, settings, record, gen2, *coming[-1:])
    step["headers"] = [
        distribution_of(gpu["host"]).headers_package(k.release) for k in kernels if k.running and not k.headers
    ]
    return {**step, "record": record, "sources": sources, "changed": check_mode and step["step"] in ("install", "gen2")}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
