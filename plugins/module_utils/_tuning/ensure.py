"""Measure the instances that lack a result for this workload, in a job that outlives the connection."""

from __future__ import annotations

import signal
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypedDict

from .._core import paths
from .._core.errors import FleetError
from .._core.files import fingerprint
from .._core.jobs import Job, Report
from .._llama.tuning_results import TuningResult, read_result
from .tuner import Tuner


class Tuned(TypedDict):
    due: dict[str, list[str]]  # in check mode: what would be measured, each with the instances that would stop too
    instances: dict[str, TuningResult | None]


def measure(due: Sequence[Tuner], key: object, poll_seconds: int, joined: bool) -> Mapping[str, object]:
    return Job(paths.TUNING, fingerprint(key)).advance(partial(_work, due), poll_seconds, joined)


def results(tuners: Sequence[Tuner], unmeasured: Sequence[Tuner]) -> Tuned:
    due = {tuner.name: [*tuner.neighbours] for tuner in unmeasured}
    return {"due": due, "instances": {tuner.name: read_result(tuner.name) for tuner in tuners if tuner.name not in due}}


def _work(tuners: Sequence[Tuner], report: Report) -> None:
    signal.signal(signal.SIGTERM, _stop)
    for tuner in tuners:
        try:
            tuner.tune(partial(_tell, report, tuner.name))
        except FleetError as error:
            raise FleetError(f"Tuning '{tuner.name}': {error}") from None


def _stop(*_: object) -> None:
    """Unwinds, so that the trial is ended and the servers come back. A second signal does not cut that short."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise FleetError("it was stopped by a signal.")


def _tell(report: Report, name: str, progress: str) -> None:
    report(f"{name}: {progress}")


def forget(names: Sequence[str], check_mode: bool) -> bool:
    """No names means all. Gives whether there was a result."""
    files = [
        path for path in paths.TUNING.glob("[!.]*.json") if not names or {path.stem, path.stem.split("@")[0]} & {*names}
    ]
    for path in [] if check_mode else files:
        path.unlink()
    return bool(files)
