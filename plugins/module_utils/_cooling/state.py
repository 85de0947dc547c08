"""What the governor publishes, as the facts and the llama_server role read it."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._core import records
from .._model.governor_facts import Cooling

_FRESH_SECONDS = 20
_RUN = "run/gpufleet-cooling"


def read_state(root: Path) -> Cooling | None:
    """None on a host that has no governor."""
    if not (config := records.COOLING_CONFIG.read(root / "etc/gpufleet/cooling.json")):
        return None
    state = records.COOLING_STATE.read(root / _RUN / "state.json") or {}
    running = bool(state.get("running")) and time.monotonic() - state["monotonic"] < _FRESH_SECONDS
    return {
        "running": running,
        "mode": config["mode"],
        "settings": config["cards"],
        "cards": state["cards"] if running else {},
        "instances": state["instances"] if running else {},
        "held": sorted(path.name for path in (root / _RUN / "held").glob("*")),
    }


def resting(state: Mapping[str, Any] | None, cards: Mapping[str, Sequence[str]]) -> list[str]:
    """The instances, of those with these cards, that must not be started now."""
    if not state:
        return []
    hot = {uuid for uuid, card in state["cards"].items() if card["level"] in ("drain", "stop")}
    unguarded = [] if state["running"] else state["held"]
    return [name for name, uuids in cards.items() if hot & set(uuids) or name in unguarded]


def resting_now(cards: Mapping[str, Sequence[str]]) -> list[str]:
    return resting(read_state(Path("/")), cards)
