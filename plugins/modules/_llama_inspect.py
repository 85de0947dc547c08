#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_inspect
short_description: Private. Compare the llama-server instances with the inventory, and change nothing
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.servers]
options:
  models_dir: {type: path, required: true, description: The folder that holds the models.}
  files: {type: dict, default: {}, description: The checksums of the launcher and the units.}
  plans: {type: bool, default: false, description: Whether to look ahead to the downloads and the build.}
  is_due: {type: bool, default: false, description: Whether a change is known to be due.}
  driver_to_come: {type: bool, default: false, description: Whether a plan's cards still wait for their driver.}
  hf_endpoint: {type: str, description: The hub that a plan asks for sizes.}
  hf_token: {type: str, description: The token for the hub.}
"""

EXAMPLES = r"""
[]
"""

import contextlib
from pathlib import Path
from typing import Any

from ..module_utils._core.errors import FleetError, all_errors
from ..module_utils._core.locks import locked
from ..module_utils._core.module import run_module
from ..module_utils._core.process import has_account
from ..module_utils._core.wanted_files import outdated
from ..module_utils._deployed.answers import garbage_warnings
from ..module_utils._deployed.layout import STANDARD, WORKERS
from ..module_utils._model.change import as_dicts
from ..module_utils._models import hub
from ..module_utils._models.ledger import Ledger
from ..module_utils._models.store import pending
from ..module_utils._plan.models import preview_models
from ..module_utils._plan.servers import preview_instances
from ..module_utils._serving import assess
from ..module_utils._serving.admission import Admission
from ..module_utils._serving.attempts import retreat
from ..module_utils._serving.journal import Journal
from ..module_utils._serving.proof import FailedModels
from ..module_utils._serving.request import REQUEST_ARGUMENTS, ServingRequest
from ..module_utils._serving.untouched import prove_untouched

# Without a binary, only what needs no build is checked.
ARGUMENTS = {
    **REQUEST_ARGUMENTS,
    "models_dir": {"type": "path", "required": True},
    "files": {"type": "dict", "default": {}},
    "plans": {"type": "bool", "default": False},
    "driver_to_come": {"type": "bool", "default": False},
    "is_due": {"type": "bool", "default": False},
    **hub.ARGUMENTS,
    "hf_endpoint": {"type": "str"},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    request, folder = ServingRequest.from_arguments(params), Path(params["models_dir"])
    models = [file for server in request.servers for file in server.files]
    with all_errors() as check:
        with check():
            missing = pending(models, Ledger(folder))
        if not request.binary:
            assess.check_host(request)
    is_missing, has_user = [model in missing for model in models], has_account(STANDARD.user)
    if not request.binary:
        return {"model_is_missing": is_missing}
    files = outdated(params["files"])
    seen: dict[str, object] = {
        "has_workers": bool(WORKERS.names()),
        "outdated_files": files,
        "model_is_missing": is_missing,
    }
    seen["identities"] = request.identities()
    if params["plans"]:
        downloads, obstacles = preview_models(missing, hub.Hub.of(params), Admission(request).check, folder)
        changes, warnings = preview_instances(request, missing, params["driver_to_come"])
        return {**seen, "changes": as_dicts(downloads + changes), "notes": obstacles + (warnings if changes else [])}
    # With no download in between, the deploy's own comparison comes soon enough.
    if params["is_due"] and not (missing or check_mode):
        return {"due": True, "has_user": has_user, **seen}
    # Another run, or a tuning, may have instances down for the moment.
    with locked(STANDARD.lock, 1800) if STANDARD.lock.exists() and not check_mode else contextlib.nullcontext():
        found = assess.assess(request, build_to_come=check_mode)
        marked = any(map(STANDARD.drain_marks, STANDARD.names()))
        due = bool(found.changes or missing or files or marked or Journal(STANDARD).folder.exists())
        timeouts = {server.name: server.start_timeout for server in request.servers}
        try:
            proofs = {} if due or check_mode else prove_untouched(request.services, found, timeouts)
        except FleetError as error:
            if not (isinstance(error, FailedModels) and retreat(request, found, error)):
                raise FleetError(str(error), applied=True) from None
            proofs, due = {}, True
    return {
        "due": due,
        "has_user": has_user,
        **seen,
        "held": found.held,
        "paused": found.paused,
        "changes": as_dicts(found.changes.values()),
        "instances": proofs,
        "warnings": [*found.warnings, *(() if due else garbage_warnings(STANDARD))],
        **({"changed": bool(found.changes), "diff": found.diff()} if check_mode else {}),
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
