"""Measure the instances that lack a result for this workload, in a job that outlives the connection."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from functools import partial
from typing import Any

from .._core.errors import FleetError
from .._core.files import fingerprint
from .._core.jobs import Job, Report
from .._llama.tuning_results import FOLDER, read_result
from .._serving.layout import Layout
from .tuner import Tuner


def ensure_tuned(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if params["state"] == "absent":
        return _forget(params["names"], check_mode)
    stored = Layout.of(params["host"]).read_all()
    tuners = [Tuner(instance, params, stored, FOLDER) for instance in params["instances"]]
    due = [tuner for tuner in tuners if tuner.is_due()]
    result = {"changed": bool(due) or params["joined"], "finished": True}
    if result["changed"] and not check_mode:
        job = Job(FOLDER, fingerprint({key: params[key] for key in ("instances", "prompt_tokens", "output_tokens")}))
        result |= job.advance(partial(_work, due), params["poll_seconds"], params["joined"])
    waiting = {tuner.name: [*tuner.neighbours] for tuner in due if check_mode}
    results = {tuner.name: read_result(tuner.name) for tuner in tuners if tuner.name not in waiting}
    return {**result, "due": waiting, "instances": results}


def _work(tuners: Sequence[Tuner], report: Report) -> None:
    signal.signal(signal.SIGTERM, _stop)
    for tuner in tuners:
        try:
            tuner.tune(partial(_tell, report, tuner.name))
        except FleetError as error:
            raise FleetError(f"Tuning '{tuner.name}': {error}") from None


def _stop(*_: object) -> None:
    """Unwinds, so that llama-bench is ended and the servers come back. A second signal does not cut that short."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise FleetError("it was stopped by a signal.")


def _tell(report: Report, name: str, progress: str) -> None:
    report(f"{name}: {progress}")


def _forget(names: Sequence[str], check_mode: bool) -> dict[str, Any]:
    files = [path for path in FOLDER.glob("[!.]*.json") if not names or path.stem in names]
    for path in [] if check_mode else files:
        path.unlink()
    return {"changed": bool(files), "finished": True, "due": {}, "instances": {}}
