#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_rollback
short_description: Private. Put the instances back as they were before the last change
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.services]
options:
  api_keys: {type: dict, required: true, description: The keys for instances that come back.}
  cards: {type: list, elements: dict, default: [], description: The cards of the host.}
"""

EXAMPLES = r"""
[]
"""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.locks import locked
from ..module_utils._core.module import run_module
from ..module_utils._deployed import services
from ..module_utils._deployed.last_change import read_last_change
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._model.change import as_dicts
from ..module_utils._model.server import label_of
from ..module_utils._models.identity import identities_of
from ..module_utils._operate.rollback import as_inventory, assess_rollback, how_to_stay
from ..module_utils._serving.deploy import Deployment
from ..module_utils._serving.journal import Journal
from ..module_utils._serving.served_build import point_back

ARGUMENTS = {
    **services.ARGUMENTS,
    "api_keys": {"type": "dict", "required": True, "no_log": True},
    "cards": {"type": "list", "elements": "dict", "default": []},
}


def served() -> dict[str, object]:
    """Return what the host serves now, for the gateways to follow."""
    stored = STANDARD.read_all()
    files = {
        label_of(name, key): model.settings.files["model"]
        for name, one in stored.items()
        for key, model in one.members.items()
    }
    return {
        "served": {name: as_inventory(name, one) for name, one in stored.items()},
        "identities": identities_of(files),
    }


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    host = services.Services(STANDARD, params["systemd"], params["python"])
    journal = Journal(STANDARD)
    with contextlib.nullcontext() if check_mode else locked(STANDARD.lock, 1800):
        if (
            undone := list(journal.interrupted().values())
            if check_mode
            else journal.recover(host, params["drain_timeout"])
        ):
            return {"changed": True, "changes": as_dicts(undone), **served()}
        if not (last := read_last_change(STANDARD)):
            raise FleetError(f"{STANDARD.last_change_file} is damaged or missing, so there is nothing to go back to.")
        found, now = assess_rollback(host, last, params["api_keys"], params["cards"]), STANDARD.read_all()
        deployment = Deployment("", host, found, params["timeouts"], params["drain_timeout"])
        if not check_mode:
            deployment.apply(used := replace(last, before={}))
            if not found.changes:
                used.store(STANDARD)
            for left in now.values():
                point_back(STANDARD, Path(left.settings.binary))
    return {
        "changed": bool(found.changes),
        "changes": as_dicts(found.changes.values()),
        "diff": found.diff(),
        **served(),
        "to_stay": how_to_stay(last.before, now),
        "warnings": deployment.warnings + deployment.faults,
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
