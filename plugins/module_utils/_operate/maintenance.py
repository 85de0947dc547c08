"""Have instances off their cards for a while, without losing a request."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from .._cooling.state import resting_now
from .._core.errors import FleetError
from .._core.locks import locked
from .._deployed.drain import drained
from .._deployed.pauses import paused_now
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._model.server import START_SECONDS
from .._remote.borrowing import WorkerRests
from .._remote.workers import on_cards, released
from .._serving.proof import prove_instance
from .._serving.shelf_proof import prove_any


@contextlib.contextmanager
def out_of_service(
    services: Services, timeouts: Mapping[str, int], drain_timeout: int, seconds: float
) -> Iterator[list[str]]:
    """Drain and stop instances for about `seconds`, and bring them back whatever happens. Yield warnings.

    `timeouts` names the instances, each with the seconds that it may take to start.
    """
    layout = services.layout
    with locked(layout.lock, 1800):
        stored = layout.read_all()
        running = [name for name in timeouts if name in stored and layout.running(name)]
        lent = on_cards([uuid for name in timeouts if name in stored for uuid in stored[name].launch.cards])
        absence = seconds + sum(timeouts.values())
        with (
            released(lent, drain_timeout, absence + drain_timeout) as cut,
            drained(layout, running, drain_timeout, absence) as warnings,
        ):
            warnings.extend(cut)
            try:
                for name in running:
                    services.stop(name)
                yield warnings
            finally:
                # Also those that were down, as after a run that was killed here.
                due = stored.keys() & timeouts.keys() - paused_now(layout).keys()
                bring_back({name: stored[name] for name in timeouts if name in due}, timeouts, services)


def bring_back(instances: Mapping[str, Deployed], timeouts: Mapping[str, int], services: Services) -> None:
    faults = []
    for name, stored in instances.items():
        try:
            # A start on a hot card is put off by the governor, which then makes it itself.
            pid = process.pid if (process := services.layout.running(name)) else services.start(name)
            if not resting_now({name: stored.launch.cards}):
                prove_instance(services.layout, name, stored, pid, timeout := timeouts.get(name, START_SECONDS))
                if stored.router:
                    prove_any(services, name, stored, timeout)
        except WorkerRests:
            continue
        except (FleetError, OSError) as error:
            faults.append(f"'{name}' did not come back: {error}. See {services.of(name).log_hint()}")
    if faults:
        raise FleetError("\n".join(faults))
