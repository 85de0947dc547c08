#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _add_survey
short_description: Private. Find each way in which a model fits on a host's shelves
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.hub]
options:
  model: {type: str, required: true, description: A name on the hub or a path.}
  binary: {type: path, required: true, description: The llama-server program.}
  cards: {type: list, elements: dict, required: true, description: The usable cards.}
  shelves: {type: dict, required: true, description: The UUIDs of the cards that each shelf may use.}
  folder: {type: path, required: true, description: The folder of the models.}
  ports: {type: list, elements: int, required: true, description: Those that the inventory has given out.}
"""

EXAMPLES = r"""
[]
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.files import fingerprint
from ..module_utils._core.module import run_module
from ..module_utils._deployed.drain import free_port
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._models import hub
from ..module_utils._operate.failed_addition import read_earlier
from ..module_utils._operate.vacancies import Vacancies

ARGUMENTS = {
    **hub.ARGUMENTS,
    "model": {"type": "str", "required": True},
    "binary": {"type": "path", "required": True},
    "cards": {"type": "list", "elements": "dict", "required": True},
    "shelves": {"type": "dict", "required": True},
    "folder": {"type": "path", "required": True},
    "ports": {"type": "list", "elements": "int", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if not (binary := Path(params["binary"])).with_name("llama-fit-params").is_file():
        raise FleetError(f"{binary.parent} has no llama-fit-params, which makes the estimates. Run `make up` first.")
    vacancies = Vacancies(binary, STANDARD, params["cards"], params["shelves"])
    return {
        "choices": vacancies.for_model(params["model"], replace(hub.Hub.of(params), report=lambda __: None)),
        "written": {name: fingerprint([one.as_written, one.api_key]) for name, one in STANDARD.read_all().items()},
        "port": free_port(8080, params["ports"]),
        "earlier": read_earlier(STANDARD, Path(params["folder"])),
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
