"""Decide which servers restart together, and whether their turn may begin. No I/O.

Units take turns, so that replicas keep serving. A head's workers restart with it, so they need no turn of their own.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .._model.outcome import HostOutcome, Runs
from .._model.server import Device


@dataclass(frozen=True)
class ChangingServer:
    """A server that is to start, stop or restart, with all that it uses before and after."""

    host: str
    name: str
    devices: frozenset[Device]
    ports: frozenset[int]
    running: bool = True
    removed: bool = False

    def collides(self, other: ChangingServer) -> bool:
        """Say whether one may take over the other's port, or its memory on a card."""
        return bool(self.devices & other.devices or (self.host == other.host and self.ports & other.ports))


def units(members: Iterable[ChangingServer]) -> list[list[ChangingServer]]:
    found: list[list[ChangingServer]] = []
    for member in members:
        joined = [unit for unit in found if any(map(member.collides, unit))]
        found = [*(unit for unit in found if unit not in joined), [*(one for unit in joined for one in unit), member]]
    # What is down goes first, so that it can stand in for a replica. What is only removed waits for its successor.
    return sorted(found, key=lambda unit: (all(one.removed for one in unit), any(one.running for one in unit)))


def begin_turn(runs: Runs, host: str) -> str | None:
    """Give this host the turn, or say why it cannot have it."""
    for name, run in runs.items():
        if name != host and run.outcome is HostOutcome.RESTARTING:
            return (
                f"{name} is restarting, and only the strategy linear waits for that. This host's servers were left "
                "as they were. Run again."
            )
        if name != host and run.outcome.lacks_a_server:
            return (
                f"The rollout stopped at {name}. This host's servers were left as they were. "
                "Mend that host, or leave it out with --limit."
            )
    runs[host].begin_turn()
    return None
