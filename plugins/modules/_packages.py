#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _packages
short_description: Private. Install or remove tools or a toolkit in a detached job, if a simulation shows no harm
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.polling]
options:
  action: {type: str, required: true, choices: [refresh, tools, toolkit, files, remove], description: What to do.}
  names: {type: list, elements: str, default: [], description: The packages or tools.}
"""

EXAMPLES = r"""
[]
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ..module_utils._core.files import fingerprint
from ..module_utils._core.jobs import POLL_ARGUMENTS, Job, Report
from ..module_utils._core.module import run_module
from ..module_utils._core.paths import PACKAGE_JOBS
from ..module_utils._host import tools
from ..module_utils._host.distributions import package_name
from ..module_utils._host.managers import manager_of
from ..module_utils._host.packages import Manager
from ..module_utils._host.system import read_host

ARGUMENTS = {
    "action": {"type": "str", "required": True, "choices": ["refresh", "tools", "toolkit", "files", "remove"]},
    "names": {"type": "list", "elements": "str", "default": []},
    **POLL_ARGUMENTS,
}


def _plan(manager: Manager, action: str, names: list[str], refresh: bool) -> tuple[Callable[[], None], dict[str, Any]]:
    if action == "files":
        return partial(manager.install_files, names), {"changed": True}
    if action == "remove":
        change, others = tools.removal(manager, names)
        warnings = [f"{', '.join(change.remove)} stay, since {', '.join(others)} depend on them."] if others else []
        return partial(manager.apply, change), {"changed": bool(change.remove and not others), "warnings": warnings}
    change = (tools.newest_toolkit if action == "toolkit" else tools.missing_tools)(manager, names)
    if refresh and (action == "refresh" or (action == "tools" and change.install)):
        manager.refresh()
    actions = tools.rehearse_addition(manager, change, action == "toolkit")
    added = sorted(name for name, verb in actions.items() if verb == "install")
    return partial(manager.apply, change), {
        "changed": bool(actions),
        "added": added,
        "complaints": manager.complaints(),
    }


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if not (manager := manager_of(host := read_host(Path("/")))):
        return {"finished": True, "unknown_manager": True}
    names = [package_name(host, name) for name in params["names"]]
    plan = partial(_plan, manager, params["action"], names)
    if not params["joined"]:
        __, result = plan(refresh=not check_mode)
        if check_mode or not result["changed"]:
            return {**result, "finished": True}

    def work(__: Report) -> None:
        # Planned again, since another job may have had its turn first.
        apply, result = plan(refresh=False)
        if result["changed"]:
            apply()

    job = Job(PACKAGE_JOBS, fingerprint([params["action"], names]))
    progress = job.advance(work, params["poll_seconds"], params["joined"])
    broken = manager.broken() if progress["finished"] else ""
    return {**progress, "changed": True, "warnings": [broken] if broken else []}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
