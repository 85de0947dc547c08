#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_fit
short_description: Private. Estimate which of a model's quantisations fit the cards
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.hub]
options:
  model: {type: str, required: true, description: A name on the hub or a path.}
  binary: {type: path, required: true, description: The llama-server program.}
  cards: {type: list, elements: dict, required: true, description: The usable cards.}
  remote: {type: list, elements: list, default: [], description: The name and the MiB of each borrowed card.}
"""

EXAMPLES = r"""
[]
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.module import run_module
from ..module_utils._deployed.configure import read_flags
from ..module_utils._model.model import Model
from ..module_utils._models import hub
from ..module_utils._placement.quantisations import Fitting
from ..module_utils._placement.surroundings import lacking_for

ARGUMENTS = {
    **hub.ARGUMENTS,
    "model": {"type": "str", "required": True},
    "binary": {"type": "path", "required": True},
    "cards": {"type": "list", "elements": "dict", "required": True},
    "remote": {"type": "list", "elements": "list", "default": []},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if not (binary := Path(params["binary"])).with_name("llama-fit-params").is_file():
        raise FleetError(f"{binary.parent} has no llama-fit-params, which makes the estimates. Run `make up` first.")
    patient = replace(hub.Hub.of(params), report=lambda __: None)
    lacking = lacking_for(Model("", {}), read_flags(binary, "nobody"))
    fitting = Fitting(binary, params["cards"], "nobody", params["remote"], lacking)
    return {"quantisations": list(fitting.of(params["model"], patient))}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
