#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_preview
short_description: Private. List the changes to the instances and their models, and change nothing
extends_documentation_fragment:
  - gpufleet.lab._common.private
  - gpufleet.lab._common.servers
  - gpufleet.lab._common.hub
options:
  models_dir: {type: path, required: true, description: The folder that holds the models.}
  files: {type: dict, default: {}, description: The role's files as they should be.}
  driver_to_come: {type: bool, required: true, description: Whether the cards still wait for their driver.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._models import hub
from ..module_utils._models.ledger import Ledger
from ..module_utils._models.store import pending
from ..module_utils._plan.models import preview_models
from ..module_utils._plan.servers import preview_instances
from ..module_utils._serving import assess
from ..module_utils._serving.admission import Admission

ARGUMENTS = {
    **assess.ARGUMENTS,
    "models_dir": {"type": "path", "required": True},
    "files": {"type": "dict", "default": {}},
    **hub.ARGUMENTS,
    "driver_to_come": {"type": "bool", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    request = assess.ServingRequest.from_arguments(params)
    files = [file for server in request.servers for file in server.files]
    missing = pending(files, Ledger(Path(params["models_dir"])))
    downloads, obstacles = preview_models(missing, hub.Hub.of(params), Admission(request).check)
    changes, warnings = preview_instances(request, missing, params["driver_to_come"])
    return {
        "outdated_files": assess.outdated(params["files"]),
        "model_is_missing": [file in missing for file in files],
        "downloads": [change.as_json() for change in downloads],
        "changes": [change.as_json() for change in changes],
        "notes": obstacles + (warnings if changes else []),
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
