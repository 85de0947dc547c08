"""The files that the governor's decisions rest on. Each is whole or not used."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from .._core import paths, records
from .._model.governor_facts import CardChanges, Ceilings, GovernorConfig, GovernorState, TrialRequest
from .._model.pause_ends import lasting
from .levels import LEVELS

# A governor that has died is believed for this long. Its fail-safe has then stopped the servers.
_LAST_WORD_SECONDS = 300
# A shape is a type, a value, a tuple of alternatives, a list of one shape, or a mapping of keys or of `str` to shapes.
_NUMBER = (int, float)
_LIMITS = {"target": _NUMBER, "drain": _NUMBER, "stop": _NUMBER}
_SETTINGS = {
    "label": str, "passive": bool, "core": _LIMITS, "memory": (_LIMITS, None), "watts": ([_NUMBER], None),
    "own_watts": (_NUMBER, None), "ceiling": int, "needs_case_fan": bool, "fans": bool,
    "case_fans": [{"chip": str, "pwm": int}], "rest_seconds": int, "drain_seconds": int,
    "intake_celsius": (int, None), "dew_point_celsius": (int, None), "cool_core_celsius": (int, None),
    "clock_limit_mhz": (int, None),
}  # fmt: skip
_CONFIG = {
    "mode": ("control", "observe"), "metrics": ({"host": str, "port": int}, None), "cards": {str: _SETTINGS},
    "ignored": [str],
}  # fmt: skip
_OPTIONAL = ("metrics", "ignored", "cool_core_celsius", "clock_limit_mhz")
_CARD = {"label": str, "level": LEVELS, "alerts": [str], "stop": ({"rest": _NUMBER, "at_level": _NUMBER}, None)}
_STATE = {"running": bool, "monotonic": _NUMBER, "cards": {str: _CARD}, "instances": {str: str}}
_CHANGES = {"cards": {str: {"set_watts": [_NUMBER], "hand_watts": (_NUMBER, None), "own_persistence": (bool, None)}}}
_TRIAL = {"until": _NUMBER, "cards": {str: {"watts": (int, None), "mhz": (int, None)}}}


def _fits(value: object, shape: object) -> bool:
    if isinstance(shape, tuple):
        return any(_fits(value, one) for one in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            _fits(value[key], shape.get(key, shape.get(str))) if key in value else key in _OPTIONAL
            for key in (value if str in shape else shape)
        )
    return isinstance(value, shape) if isinstance(shape, type) else value == shape


def _read(root: Path, path: Path, kind: records.Kind, shape: Mapping[str, object]) -> dict[str, object] | None:
    """None if it is missing, damaged, or a later release's."""
    try:
        record = json.loads(paths.under(root, path).read_bytes())
    except (OSError, ValueError):
        return None
    return record if _fits(record, {**shape, "format": tuple(range(1, kind.format + 1))}) else None


def read_config(root: Path, path: Path = paths.COOLING_CONFIG) -> GovernorConfig | None:
    config = cast("GovernorConfig | None", _read(root, path, records.COOLING_CONFIG, _CONFIG))
    ranges = [card.get("watts") for card in config["cards"].values()] if config else []
    return config if ranges and all(watts is None or len(watts) == 2 for watts in ranges) else None


def read_published(root: Path) -> GovernorState | None:
    return cast("GovernorState | None", _read(root, paths.COOLING_STATE, records.COOLING_STATE, _STATE))


def read_instance_cards(root: Path, name: str) -> list[str] | None:
    record = _read(root, paths.SERVER_CONFIG / f"{name}.json", records.INSTANCE, {"cards": [str]})
    return cast("list[str]", record["cards"]) if record else None


def read_changes(root: Path) -> dict[str, CardChanges] | None:
    record = _read(root, paths.COOLING_CHANGES, records.COOLING_CHANGES, _CHANGES)
    return cast("dict[str, CardChanges]", record["cards"]) if record else None


def read_paused_cards(root: Path) -> set[str]:
    return set(lasting((_read(root, paths.SERVER_PAUSES, records.PAUSES, {}) or {}).get("cards")))


def is_too_hot(root: Path, name: str) -> bool:
    """Say whether the governor wants an instance to take no new work."""
    shape = {key: _STATE[key] for key in ("monotonic", "instances")}
    state = cast("GovernorState | None", _read(root, paths.COOLING_STATE, records.COOLING_STATE, shape))
    if not state or time.monotonic() > state["monotonic"] + _LAST_WORD_SECONDS:
        return False
    return state["instances"].get(name) in ("draining", "stopped")


def is_free_worker(root: Path, name: str) -> bool:
    """Say whether this is a worker that no head uses now. Its launcher runs all the same."""
    state = paths.SERVER_RUN / name / paths.RPC_STATE_NAME
    return name.startswith("_") and bool(_read(root, state, records.RPC_STATE, {"state": "free"}))


def read_trial(root: Path) -> dict[str, Ceilings]:
    """It runs out, so a tuning that is killed leaves nothing set."""
    trial = cast(TrialRequest, _read(root, paths.COOLING_TRIAL, records.COOLING_TRIAL, _TRIAL) or {})
    return trial["cards"] if trial and time.monotonic() < trial["until"] else {}
