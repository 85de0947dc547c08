"""Have instances off their cards for a while, without losing a request."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .._cooling.state import resting_now
from .._core.errors import FleetError
from .._core.locks import locked
from .drain import drained
from .layout import Layout
from .proof import START_SECONDS, Server
from .supervisors import supervisor_of


@contextlib.contextmanager
def out_of_service(params: Mapping[str, Any], names: Collection[str], seconds: float) -> Iterator[list[str]]:
    """Drain and stop those that run, for about `seconds`, and bring them back whatever happens. Gives warnings."""
    layout = Layout.of(params)
    supervisor = supervisor_of(params, layout)
    with locked(layout.lock, 1800):
        stored = layout.read_all()
        running = [name for name in names if name in stored and layout.running(name)]
        with drained(layout, running, params["drain_timeout"], seconds + START_SECONDS) as warnings:
            try:
                for name in running:
                    supervisor.stop(name)
                yield warnings
            finally:
                # A start on a hot card is put off by the governor, which then makes it itself.
                pids, faults = {name: supervisor.start(name) for name in running}, []
                for name in set(running) - set(resting_now({name: stored[name].config["cards"] for name in running})):
                    try:
                        Server(stored[name], pids[name]).prove(START_SECONDS)
                    except FleetError as error:
                        faults.append(f"'{name}' did not come back: {error}. See {supervisor.log_hint(name)}")
                if faults:
                    raise FleetError("\n".join(faults))
