#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_pause
short_description: Private. Pause or resume instances and cards
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.services]
options:
  instances: {type: list, elements: str, required: true, description: The instances.}
  cards: {type: list, elements: str, required: true, description: The UUIDs of the cards.}
  host_cards: {type: list, elements: dict, required: true, description: The facts of the host's cards.}
  resume: {type: bool, required: true, description: Whether to end their pauses.}
  seconds: {type: int, description: How long a pause lasts.}
  launcher: {type: dict, required: true, description: The launcher's file.}
"""

EXAMPLES = r"""
[]
"""

import contextlib
import math
import time
from typing import Any

from ..module_utils._core import paths
from ..module_utils._core.locks import locked
from ..module_utils._core.module import run_module
from ..module_utils._core.wanted_files import place_files
from ..module_utils._deployed import services
from ..module_utils._deployed.layout import STANDARD
from ..module_utils._deployed.pauses import Pauses, read_pauses, until
from ..module_utils._gpu.selection import label
from ..module_utils._model.change import as_dicts
from ..module_utils._operate import open_cards, pause_and_resume

ARGUMENTS = {
    **services.ARGUMENTS,
    "instances": {"type": "list", "elements": "str", "required": True},
    "cards": {"type": "list", "elements": "str", "required": True},
    "host_cards": {"type": "list", "elements": "dict", "required": True},
    "resume": {"type": "bool", "required": True},
    "seconds": {"type": "int"},
    "launcher": {"type": "dict", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    labels = {card["uuid"]: label(card) for card in params["host_cards"]}

    def cards_of(pauses: Pauses) -> dict[str, str]:
        return {labels.get(uuid, uuid): until(end) for uuid, end in pauses.cards.items()}

    host, warnings = services.Services(STANDARD, params["systemd"], params["python"]), []
    with contextlib.nullcontext() if check_mode else locked(STANDARD.lock, 1800):
        old, named = read_pauses(STANDARD), (params["instances"], params["cards"])
        end = time.time() + params["seconds"] if params["seconds"] else math.inf
        new = old.without(*named) if params["resume"] else old.adding(*named, end)
        cards = {name: stored.launch.cards for name, stored in STANDARD.read_all().items()}
        before, after = old.among(cards), new.among(cards)
        if params["resume"] and not check_mode:
            pause_and_resume.resume(host, new, params["timeouts"], [name for name in before if name not in after])
        elif not check_mode:
            # The first release's launcher knows of no pause.
            if paths.SERVER_LAUNCHER.exists():
                place_files([params["launcher"]], check_mode=False)
            warnings = pause_and_resume.pause(host, new, params["drain_timeout"])
            warnings += open_cards.await_release([card for card in params["host_cards"] if card["uuid"] in named[1]])
    changes = pause_and_resume.changes_between(cards_of(old), cards_of(new), "card")
    changes += pause_and_resume.changes_between(before, after, "instance")
    return {
        "changed": old != new,
        "changes": as_dicts(changes),
        "paused": after,
        "warnings": warnings,
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
