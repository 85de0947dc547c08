"""What only a running model can tell: its context and its speed. The status port passes them on to a gateway."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import TypedDict, cast

from .._core import records
from .._llama.client import Client
from .._llama.options import Task
from .layout import Layout
from .record import Deployed

_SPEED_REQUEST = {"prompt": "Once upon a time", "n_predict": 16, "ignore_eos": True, "temperature": 0}


class Measurement(TypedDict):
    stamp: str  # of the settings that it holds for
    context: int | None  # the tokens that one request may have
    speed: float | None  # tokens a second, for one client
    work: object  # `last_work` afterwards, which tells the run's own requests from a client's


def read_measurements(layout: Layout, name: str, deployed: Deployed) -> dict[str, Measurement]:
    """Return those that hold for the models as they are now, by their keys in `members`."""
    noted = (records.MEASUREMENTS.read(layout.measurements_file(name)) or {}).get("models")
    stamps = {key: one.stamp for key, one in deployed.members.items()}
    return {
        key: cast(Measurement, one)
        for key, one in (noted.items() if isinstance(noted, dict) else ())
        if isinstance(one, dict)
        and one.keys() == Measurement.__annotations__.keys()
        and one["stamp"] == stamps.get(key)
    }


def measure(layout: Layout, name: str, deployed: Deployed, key: str, client: Client, timeout: float) -> None:
    """Measure a loaded model once for its settings. Its speed is left for later while it has other work."""
    known, model = read_measurements(layout, name, deployed), deployed.members[key]
    generates = model.settings.task is Task.GENERATE
    if key in known and (known[key]["speed"] or not generates):
        return
    speed = None
    if generates and not client.is_busy():
        speed = _number(client.json("/completion", _SPEED_REQUEST, timeout), "timings", "predicted_per_second")
    context = _number(client.json("/props"), "default_generation_settings", "n_ctx")
    now = Measurement(
        stamp=model.stamp,
        context=int(context) if context else None,
        speed=speed and round(speed, 2),
        work=client.last_work() if key else None,
    )
    if known.get(key) != now:
        store_measurements(layout, name, {**known, key: now})


def store_measurements(layout: Layout, name: str, models: Mapping[str, Measurement]) -> None:
    # A full disk is no reason to turn a working server down.
    with contextlib.suppress(OSError):
        layout.measurements_file(name).parent.mkdir(parents=True, exist_ok=True)
        records.MEASUREMENTS.write(layout.measurements_file(name), {"models": models})


def _number(reply: object, section: str, name: str) -> float | None:
    part = reply.get(section) if isinstance(reply, dict) else None
    value = part.get(name) if isinstance(part, dict) else None
    return value if isinstance(value, (int, float)) else None
