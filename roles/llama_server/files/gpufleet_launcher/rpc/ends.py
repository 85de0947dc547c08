"""Run the head of an instance with remote cards, or one of its workers, from the stored record."""

from __future__ import annotations

import hashlib
import json
import os
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed

from ..unit import Unit
from .head import Head
from .link import ControlLink
from .worker import WorkerService

# A worker that has just been started, or a host whose clock is a moment behind.
_ASK_SECONDS = 10


def _end_cleanly() -> None:
    """Leave by an exception at SIGTERM, so that the card is free by the time that this process is gone."""

    def leave(*__: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        sys.exit(0)

    signal.signal(signal.SIGTERM, leave)


def _links(stored: Deployed) -> list[ControlLink]:
    files = [(file, Path(file).exists() and Path(file).stat().st_mtime_ns) for file in stored.launch.files]
    model = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]
    return [ControlLink(card, stored.identity, model) for card in stored.remote]


def run_head(unit: Unit, stored: Deployed, argv: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    _end_cleanly()
    Head(unit, stored, argv, environment, _links(stored)).run()


def run_worker(unit: Unit) -> NoReturn:
    worker = unit.worker()
    unit.note(unit.layout.process_file(unit.name), worker.stamp, worker.port)
    _end_cleanly()
    WorkerService(unit, Path(os.environ["CACHE_DIRECTORY"])).run()


def ask_workers(unit: Unit) -> None:
    """Print each worker's answer. This takes no worker, and so disturbs no head that uses one."""
    for link in _links(unit.deployed()):
        deadline = time.monotonic() + _ASK_SECONDS
        while (answer := link.ask("waiting")).state == "lost" and time.monotonic() < deadline:
            time.sleep(1)
        print(json.dumps(vars(answer)))
