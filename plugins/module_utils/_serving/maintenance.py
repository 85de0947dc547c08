"""Have instances off their cards for a while, without losing a request."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from .._cooling.state import resting_now
from .._core.errors import FleetError
from .._core.locks import locked
from .drain import drained
from .layout import Layout, Stored
from .proof import Server
from .supervisors import Supervisor, supervisor_of


@contextlib.contextmanager
def out_of_service(params: Mapping[str, Any], timeouts: Mapping[str, int], seconds: float) -> Iterator[list[str]]:
    """Drain and stop instances for about `seconds`, and bring them back whatever happens. Gives warnings.

    `timeouts` names the instances, each with the seconds that it may take to start.
    """
    layout = Layout.of(params)
    supervisor = supervisor_of(params, layout)
    with locked(layout.lock, 1800):
        stored = layout.read_all()
        running = [name for name in timeouts if name in stored and layout.running(name)]
        with drained(layout, running, params["drain_timeout"], seconds + sum(timeouts.values())) as warnings:
            try:
                for name in running:
                    supervisor.stop(name)
                yield warnings
            finally:
                # Also those that were down, as after a run that was killed here.
                _bring_back({name: stored[name] for name in timeouts if name in stored}, timeouts, layout, supervisor)


def _bring_back(
    instances: Mapping[str, Stored], timeouts: Mapping[str, int], layout: Layout, supervisor: Supervisor
) -> None:
    faults = []
    for name, stored in instances.items():
        try:
            # A start on a hot card is put off by the governor, which then makes it itself.
            pid = (layout.running(name) or {}).get("pid") or supervisor.start(name)
            if not resting_now({name: stored.config["cards"]}):
                Server(stored, pid).prove(timeouts[name])
        except (FleetError, OSError) as error:
            faults.append(f"'{name}' did not come back: {error}. See {supervisor.log_hint(name)}")
    if faults:
        raise FleetError("\n".join(faults))
