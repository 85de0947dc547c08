#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _driver_change
short_description: Private. Install or remove the driver, build its module, or block nouveau, in a detached job
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.polling]
options:
  step: {type: dict, required: true, description: The step to take.}
  host: {type: dict, required: true, description: The host's distribution and kernel.}
"""

EXAMPLES = r"""
[]
"""

from functools import partial
from typing import Any

from ..module_utils._core.files import fingerprint
from ..module_utils._core.jobs import POLL_ARGUMENTS, Job, Work
from ..module_utils._core.module import run_module
from ..module_utils._core.paths import PACKAGE_JOBS
from ..module_utils._driver import modules
from ..module_utils._driver.install import Completion, DriverInstallation, Purge
from ..module_utils._driver.selection import read_offer, read_transaction
from ..module_utils._driver.step_types import DriverJob
from ..module_utils._host.managers import driver_manager_of
from ..module_utils._model.facts import Host

ARGUMENTS = {
    "step": {"type": "dict", "required": True},
    "host": {"type": "dict", "required": True},
    **POLL_ARGUMENTS,
}


def _work(step: DriverJob, host: Host, joined: bool) -> Work | None:
    if step["step"] == "dkms":
        return partial(modules.build, step["module"], step["releases"])
    if step["step"] == "nouveau":
        return modules.block_nouveau
    if not (manager := driver_manager_of(host)):
        return None
    if step["step"] == "purge":
        return Purge(manager) if joined or Purge(manager).change().remove else None
    change = read_transaction(step["transaction"])
    if step["step"] == "complete":
        return Completion(manager, change)
    return DriverInstallation(manager, read_offer(step["offer"]), change)


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    work = _work(params["step"], params["host"], params["joined"])
    if check_mode or not work:
        return {"changed": bool(work), "finished": True}
    job = Job(PACKAGE_JOBS, fingerprint(params["step"]))
    return {**job.advance(work, params["poll_seconds"], params["joined"]), "changed": True}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
