#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_lend
short_description: Private. Set up the workers that lend this host's cards
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.services]
options:
  host: {type: str, required: true, description: The host's name in the inventory.}
  orders: {type: list, elements: dict, required: true, description: Each card with its head.}
  own_cards: {type: dict, required: true, description: The cards of the host's own instances.}
  unit: {type: str, description: The text of the systemd unit.}
  first_port: {type: int, required: true, description: The lowest port for a worker.}
  reserved_ports: {type: list, elements: int, required: true, description: The ports of the host's own instances.}
  cache_gib: {type: int, description: The limit of each worker's cache.}
  allows_local_users: {type: bool, required: true, description: Whether a worker may run in the host's network.}
"""

EXAMPLES = r"""
[]
"""

import contextlib
from dataclasses import asdict, fields
from typing import Any

from ..module_utils._cooling.state import resting_now
from ..module_utils._core.locks import locked
from ..module_utils._core.module import run_module
from ..module_utils._deployed import services
from ..module_utils._deployed.layout import WORKERS
from ..module_utils._model.change import as_dicts
from ..module_utils._remote.lending import Lending, Terms, WorkerOrder, shared_cards

ARGUMENTS = {
    **services.ARGUMENTS,
    "host": {"type": "str", "required": True},
    "orders": {"type": "list", "elements": "dict", "required": True},
    "own_cards": {"type": "dict", "required": True},
    "unit": {"type": "str"},
    "first_port": {"type": "int", "required": True},
    "reserved_ports": {"type": "list", "elements": "int", "required": True},
    "cache_gib": {"type": "int"},
    "allows_local_users": {"type": "bool", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    orders, lending = [WorkerOrder(**order) for order in params["orders"]], Lending.from_arguments(params, check_mode)
    terms = Terms(**{field.name: params[field.name] for field in fields(Terms)})
    with contextlib.nullcontext() if check_mode else locked(WORKERS.lock, 1800):
        offers = lending.lend(orders, terms)
    sharing = shared_cards(orders, params["own_cards"]) if lending.changes else []
    return {
        "changed": bool(lending.changes),
        "changes": as_dicts(lending.changes),
        "offers": {name: asdict(offer) for name, offer in offers.items()},
        "held": resting_now({order.name: order.cards for order in orders}),
        "notes": lending.warnings + sharing,
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
