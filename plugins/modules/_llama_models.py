#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_models
short_description: Private. Fetch, convert and check models
extends_documentation_fragment:
  - gpufleet.lab._common.private
  - gpufleet.lab._common.polling
  - gpufleet.lab._common.servers
  - gpufleet.lab._common.hub
options:
  models: {type: list, elements: dict, required: true, description: The models to have.}
  folder: {type: path, required: true, description: The folder that holds the models.}
  converter: {type: dict, required: true, description: The tools for converting a model.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.files import fingerprint
from ..module_utils._core.jobs import POLL_ARGUMENTS, Job
from ..module_utils._core.module import run_module
from ..module_utils._model.model import ModelFile
from ..module_utils._models import hub
from ..module_utils._models.convert import Converter
from ..module_utils._models.ledger import Ledger
from ..module_utils._models.store import Fetcher, change_for, pending
from ..module_utils._serving.admission import Admission
from ..module_utils._serving.request import REQUEST_ARGUMENTS, ServingRequest

ARGUMENTS = {
    **REQUEST_ARGUMENTS,
    "models": {"type": "list", "elements": "dict", "required": True},
    "folder": {"type": "path", "required": True},
    **hub.ARGUMENTS,
    "converter": {"type": "dict", "required": True},
    **POLL_ARGUMENTS,
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    folder, models = Path(params["folder"]), [ModelFile(**model) for model in params["models"]]
    missing = pending(models, Ledger(folder))
    result = {"changed": bool(missing) or params["joined"], "finished": True}
    if missing and not check_mode:
        admission = Admission(ServingRequest.from_arguments(params))
        fetcher = Fetcher(models, folder, hub.Hub.of(params), Converter(**params["converter"]), admission.check)
        job = Job(folder, fingerprint([params["models"], params["converter"]]))
        result |= job.advance(fetcher, params["poll_seconds"], params["joined"])
    ledger, can_convert = Ledger(folder), bool(params["converter"]["script"])
    return {**result, "changes": [change_for(model, can_convert, ledger).as_json() for model in models]}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
