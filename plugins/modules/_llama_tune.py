#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_tune
short_description: Private. Measure llama-server instances' candidate settings, and store the results
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.polling]
options:
  request: {type: dict, required: true, description: The workload and the budget.}
  servers: {type: list, elements: dict, required: true, description: The servers that the inventory asks for.}
  cards: {type: list, elements: dict, required: true, description: The cards from the facts.}
  systemd: {type: bool, required: true, description: Whether systemd runs the services.}
  python: {type: path, required: true, description: The interpreter for the launcher.}
  drain_timeout: {type: int, required: true, description: Seconds to wait for running requests.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core import paths
from ..module_utils._core.jobs import POLL_ARGUMENTS
from ..module_utils._core.module import run_module
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._deployed.pauses import paused_now
from ..module_utils._deployed.services import Services
from ..module_utils._model.server import Server
from ..module_utils._placement.auto_cards import as_stored
from ..module_utils._tuning.ensure import measure, results
from ..module_utils._tuning.request import TuningRequest
from ..module_utils._tuning.tuner import Tuner, TuningHost

ARGUMENTS = {
    "request": {"type": "dict", "required": True},
    "servers": {"type": "list", "elements": "dict", "required": True},
    "cards": {"type": "list", "elements": "dict", "required": True},
    "systemd": {"type": "bool", "required": True},
    "python": {"type": "path", "required": True},
    "drain_timeout": {"type": "int", "required": True},
    **POLL_ARGUMENTS,
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    request, servers = TuningRequest(**params["request"]), [Server.from_json(server) for server in params["servers"]]
    services = Services(STANDARD, params["systemd"], params["python"])
    timeouts = {server.name: server.start_timeout for server in servers}
    host = TuningHost(services, params["cards"], STANDARD.read_all(), timeouts, params["drain_timeout"])
    members = [one for server in servers for one in as_stored(server, host.deployed).members]
    asked, paused = [one for one in members if one.label in request.names], paused_now(STANDARD)
    tuners = [Tuner(server, request, host, paths.TUNING) for server in asked if server.name not in paused]
    warnings = [f"'{server.name}' is paused, and so is not tuned." for server in asked if server.name in paused]
    due = [tuner for tuner in tuners if tuner.is_due()]
    state: dict[str, object] = {"changed": bool(due) or params["joined"], "finished": True}
    if state["changed"] and not check_mode:
        work = [
            params["servers"],
            request.names,
            request.prompt_tokens,
            request.output_tokens,
            request.clients,
            request.sweep,
            request.ngrams,
        ]
        state.update(measure(due, work, params["poll_seconds"], params["joined"]))
    return {**state, **results(tuners, due if check_mode else []), "warnings": warnings}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
