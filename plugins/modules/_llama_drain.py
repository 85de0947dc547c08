#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_drain
short_description: Private. Drain a host's instances before a reboot
extends_documentation_fragment: gpufleet.lab._common.private
options:
  drain_timeout: {type: int, required: true, description: Seconds to wait for running requests.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._deployed import drain
from ..module_utils._deployed.layout import STANDARD, WORKERS
from ..module_utils._remote import workers

ARGUMENTS = {
    "drain_timeout": {"type": "int", "required": True},
}
# A shutdown has stopped the servers by then, and a boot starts with no marks.
_SHUTDOWN_SECONDS = 300


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    running = [name for name in STANDARD.names() if STANDARD.running(name)]
    waiting = [name for name in running if (head := STANDARD.supervised(name)) and head.state == "waiting"]
    watched = [name for name in running if drain.is_watched(STANDARD, name) and name not in waiting]
    used, patience, warnings = workers.in_use(WORKERS.names()), params["drain_timeout"], []
    if not check_mode:
        # Their heads drain while this host's own instances do.
        drain.mark(WORKERS, WORKERS.names(), 2 * patience + _SHUTDOWN_SECONDS)
        warnings = drain.drain(STANDARD, running, patience, patience + _SHUTDOWN_SECONDS)
        warnings += workers.await_release(used, patience)
    return {"changed": bool(running or used), "watched": watched + used, "warnings": warnings}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
