"""See which instances run on the host, and in what state. Changes nothing."""

from __future__ import annotations

from dataclasses import dataclass

from .drain import LISTENING, has_socket
from .layout import Process
from .record import Deployed
from .services import Services


@dataclass(frozen=True)
class Observed:
    deployed: Deployed | None  # None if its record is damaged
    process: Process | None
    starts_at_boot: bool = True
    has_status_port: bool = True
    hung: bool = False
    waiting: bool = False  # for the end of a pause


def observe(services: Services) -> dict[str, Observed]:
    return {name: _observe(services, name) for name in services.layout.names()}


def _observe(services: Services, name: str) -> Observed:
    deployed, process = services.layout.read(name), services.layout.running(name)
    if not (deployed and process):
        return Observed(deployed, process, waiting=bool(services.layout.waiting(name)))
    # A head has no port while it waits for a worker. One whose load has failed need not wait for its next try.
    head = services.layout.supervised(name)
    is_excused = head and head.state in ("waiting", "loading") and head.cause != "failed"
    return Observed(
        deployed,
        process,
        starts_at_boot=services.of(name).starts_at_boot(),
        has_status_port=has_socket(process.status_port, LISTENING),
        hung=process.stamp == deployed.stamp and not is_excused and deployed.client.is_hung(),
    )
