"""How a host stands in the current run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from .waiting import Waiting


class HostOutcome(str, Enum):
    UNTOUCHED = "untouched"  # the run has not looked at its servers, as under --limit
    PENDING = "pending"  # its servers run as before: their change is still to come, waits, or was refused
    RESTARTING = "restarting"  # it has the turn to reboot, or to restart servers
    FAILED = "failed"  # it did not come back well from that, or a server did not start
    DEGRADED = "degraded"  # its changes are in place, and a server that had none does not answer
    CONVERGED = "converged"
    ROLLED_BACK = "rolled back"  # it serves what it did before its last change, whatever the inventory says

    @property
    def follows_inventory(self) -> bool:
        """A gateway may route to its servers as the inventory describes them."""
        return self in (HostOutcome.CONVERGED, HostOutcome.DEGRADED)

    @property
    def lacks_a_server(self) -> bool:
        """Another host may have the last replica, and so must not stop serving."""
        return self in (HostOutcome.RESTARTING, HostOutcome.FAILED, HostOutcome.DEGRADED)

    @property
    def after_failure(self) -> HostOutcome:
        """What it comes to when a task fails on the host, or the host cannot be reached."""
        return {HostOutcome.UNTOUCHED: HostOutcome.PENDING, HostOutcome.RESTARTING: HostOutcome.FAILED}.get(self, self)


@dataclass
class HostRun:
    outcome: HostOutcome = HostOutcome.UNTOUCHED
    before_turn: HostOutcome = HostOutcome.UNTOUCHED
    # By role, in the order in which the roles look again after a reboot.
    waiting_by_role: dict[str, list[Waiting]] = field(default_factory=dict)
    queued: bool = False
    rebooted: bool = False
    why_not_rebooted: str | None = None

    @property
    def waiting(self) -> list[Waiting]:
        return [entry for entries in self.waiting_by_role.values() for entry in entries]

    @property
    def cards_wait(self) -> bool:
        return any(entry["blocks"] for entry in self.waiting)

    def begin_turn(self) -> None:
        self.before_turn, self.outcome = self.outcome, HostOutcome.RESTARTING


Runs = Mapping[str, HostRun]  # the hosts of a play, in its order
