"""The instances' changes, by the llama_server role's own comparison."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._model.change import Action, Change
from .._model.server import Device, Server
from .._serving.assess import Request, assess


def preview_instances(request: Request, driver_to_come: bool) -> tuple[list[Change], list[str]]:
    """With the warnings. Cards have no UUID without a driver, so an instance is then taken to keep those it has."""
    if driver_to_come:
        stored = {name: one.launch.cards for name, one in request.services.layout.read_all().items()}
        request = replace(request, servers=[_on(server, stored.get(server.name, [])) for server in request.servers])
    found = assess(request, build_to_come=True, driver_to_come=driver_to_come)
    changes = [
        # Its tuning, too, is matched against what the driver tells of the cards.
        replace(change, certain=not (driver_to_come and change.action is Action.RESTART and name in found.wanted))
        for name, change in found.changes.items()
    ]
    return changes, [] if driver_to_come else list(found.warnings)


def _on(server: Server, uuids: Sequence[str]) -> Server:
    return replace(server, devices=[Device(server.host, uuid) for uuid in uuids])
