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

from dataclasses import replace
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.locks import locked
from ..module_utils._core.module import run_module
from ..module_utils._deployed.answers import garbage_warnings
from ..module_utils._deployed.drain import unmark
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._model.change import as_dicts
from ..module_utils._serving import assess
from ..module_utils._serving.attempts import Attempts
from ..module_utils._serving.journal import Journal
from ..module_utils._serving.request import REQUEST_ARGUMENTS, ServingRequest
from ..module_utils._serving.served_build import point_back

ARGUMENTS = {
    **REQUEST_ARGUMENTS,
    "drain_timeout": {"type": "int", "required": True},
    # Without the turn, a change that would stop a running server is not made, and `needs_turn` is returned.
    "has_turn": {"type": "bool", "default": False},
    "run": {"type": "str", "required": True},
}


def deploy(request: ServingRequest, drain_timeout: int, has_turn: bool, run: str) -> dict[str, Any]:
    undone = Journal(request.services.layout).recover(request.services, drain_timeout)
    unmark(request.services.layout, request.services.layout.names())
    # Anew, since the host may have changed while it waited for its turn.
    found = assess.assess(request)
    attempts = Attempts(request, found, drain_timeout, run)

    def done() -> dict[str, object]:
        changes = as_dicts((*undone, *attempts.applied.values()))
        return {
            "changed": bool(changes or attempts.request.failed),
            "changes": changes,
            "identities": request.identities(),
        }

    try:
        proofs = attempts.make(has_turn)
    except FleetError as error:
        if not attempts.is_settled:
            raise
        kept = f"\nThe changes to {', '.join(attempts.applied)} are in place." if attempts.applied else ""
        raise FleetError(f"{error}{kept}", applied=True, **done()) from None
    if proofs is None:
        return {**(done() if attempts.applied else {}), "needs_turn": True}
    return {
        **done(),
        "held": found.held,
        "paused": found.paused,
        "diff": replace(found, wanted=attempts.found.wanted).diff(),
        "instances": {name: proofs[name] for name in found.wanted if name in proofs},
        "warnings": [*attempts.found.warnings, *attempts.warnings, *garbage_warnings(request.services.layout)],
    }


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    request = ServingRequest.from_arguments(params)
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
