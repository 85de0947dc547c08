"""The state of a worker, from its own files. A connection to it would wait for as long as its head has it."""

from __future__ import annotations

from .._cooling.state import resting
from .._deployed.layout import WORKERS
from .._deployed.pauses import read_pauses, until
from .._deployed.services import Services
from .._model.governor_facts import Cooling
from .._remote.workers import Worker, read_worker
from .asking import may_read
from .instances import Verdict, of_stopped
from .status_types import NEEDS_ROOT, WorkerStatus


def read_worker_status(services: Services, name: str, cooling: Cooling | None) -> WorkerStatus:
    status = WorkerStatus(
        state=None,
        fault=None,
        reason=NEEDS_ROOT,
        head=None,
        instance=None,
        card=None,
        port=None,
        log=services.of(name).log_hint(),
    )
    if not may_read(WORKERS.config_dir):
        return status
    if not (worker := read_worker(name)):
        return {**status, "state": "down", "fault": "damaged", "reason": f"{WORKERS.config_file(name)} is damaged"}
    status["state"], status["fault"], status["reason"] = _verdict(name, worker, cooling)
    return {**status, "head": worker.head, "instance": worker.instance, "card": worker.label, "port": worker.port}


def _verdict(name: str, worker: Worker, cooling: Cooling | None) -> Verdict:
    too_hot, used = bool(resting(cooling, {name: worker.cards})), WORKERS.supervised(name)
    if not WORKERS.running(name):
        return of_stopped(WORKERS, name, cooling, too_hot)
    if end := read_pauses(WORKERS).end_of(name, worker.cards):
        return "paused", None, f"its card is paused {until(end)}"
    if too_hot:
        return "draining", None, "its card is too hot, so its head takes no new requests"
    if not used or used.state == "free":
        return "idle", None, "its head does not use it now, and its card is free"
    return ("serving", None, None) if used.state == "serving" else ("loading", None, "its head is loading the model")
