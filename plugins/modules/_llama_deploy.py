#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_deploy
short_description: Private. Start, restart and remove llama-server instances, and prove them
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.servers]
options:
  drain_timeout: {type: int, required: true, description: Seconds to wait for running requests.}
  has_turn: {type: bool, default: false, description: Whether running servers may be restarted.}
  run: {type: str, required: true, description: The run's name for a rollback.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.locks import locked
from ..module_utils._core.module import run_module
from ..module_utils._deployed.answers import garbage_warnings
from ..module_utils._deployed.drain import unmark
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._model.change import as_dicts
from ..module_utils._serving import assess
from ..module_utils._serving.deploy import Deployment, change_to_note
from ..module_utils._serving.journal import Journal
from ..module_utils._serving.served_build import point_back
from ..module_utils._serving.untouched import prove_untouched

ARGUMENTS = {
    **assess.ARGUMENTS,
    "drain_timeout": {"type": "int", "required": True},
    # Without the turn, a change that would stop a running server is not made, and `needs_turn` is returned.
    "has_turn": {"type": "bool", "default": False},
    "run": {"type": "str", "required": True},
}


def deploy(request: assess.ServingRequest, drain_timeout: int, has_turn: bool, run: str) -> dict[str, Any]:
    undone = Journal(request.services.layout).recover(request.services, drain_timeout)
    unmark(request.services.layout, request.services.layout.names())
    # Anew, since the host may have changed while it waited for its turn.
    found = assess.assess(request)
    if found.interrupts and not has_turn:
        return {"needs_turn": True}
    timeouts = {server.name: server.start_timeout for server in request.servers}
    deployment = Deployment(request.host, request.services, found, timeouts, drain_timeout)
    proofs, changed = deployment.apply(change_to_note(found, run)), bool(found.changes or undone)
    changes = as_dicts((*undone, *found.changes.values()))
    # Last, so that an untouched instance with a fault of its own holds up no change.
    try:
        proofs |= prove_untouched(request.services, found, timeouts)
        if deployment.faults:
            raise FleetError("\n".join(deployment.faults))
    except FleetError as error:
        kept = f"\nThe changes to {', '.join(found.changes)} are in place." if found.changes else ""
        done = {"changed": changed, "changes": changes, "identities": request.identities()}
        raise FleetError(f"{error}{kept}", applied=True, **done) from None
    return {
        "changed": changed,
        "changes": changes,
        "held": found.held,
        "identities": request.identities(),
        "paused": found.paused,
        "diff": found.diff(),
        "instances": {name: proofs[name] for name in found.wanted if name in proofs},
        "warnings": [*found.warnings, *deployment.warnings, *garbage_warnings(request.services.layout)],
    }


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    request = assess.ServingRequest.from_arguments(params)
    if check_mode:
        found = assess.assess(request, build_to_come=True)
        changes = as_dicts(found.changes.values())
        return {"changed": bool(changes), "changes": changes, "diff": found.diff(), "instances": {}}
    if not (request.servers or STANDARD.config_dir.exists()):
        return {"instances": {}}
    with locked(STANDARD.lock, 1800):
        try:
            return deploy(request, params["drain_timeout"], params["has_turn"], params["run"])
        except FleetError:
            if request.binary:
                point_back(STANDARD, request.binary)
            raise


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
