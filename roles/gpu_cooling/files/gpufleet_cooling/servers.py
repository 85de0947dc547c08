"""Stop and start llama-server instances, and keep them from starting on a card that is not safe."""

from __future__ import annotations

import contextlib
import math
import subprocess
import time
from collections.abc import Mapping, Sequence
from typing import Any

from .files import FRESH_SECONDS, Files

# A governor that has died is believed for this long about a hot card.
_LAST_WORD_SECONDS = 300


def systemctl(verb: str, instance: str) -> None:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(["systemctl", verb, "--no-block", f"gpufleet-llama@{instance}"], timeout=10, check=False)


def hold(files: Files, instance: str) -> None:
    files.held.mkdir(parents=True, exist_ok=True)
    (files.held / instance).touch()


def stop(files: Files, instance: str) -> None:
    """One that its owner has stopped is not noted, and so is not started later."""
    if files.is_running(instance):
        hold(files, instance)
        systemctl("stop", instance)


def start(instance: str) -> None:
    # Starts that were put off must not count as crashes.
    systemctl("reset-failed", instance)
    systemctl("start", instance)


def objection(config: Mapping[str, Any], state: Mapping[str, Any], cards: Sequence[str]) -> str | None:
    """Why a server must not start on these cards now."""
    age = time.monotonic() - state.get("monotonic", -math.inf)
    alive = state.get("running") and age < FRESH_SECONDS
    for uuid in (uuid for uuid in cards if uuid in config.get("cards", {})):
        name = config["cards"][uuid]["label"]
        if not alive and config["cards"][uuid]["passive"]:
            return f"{name} has no fan, and the governor is not running"
        if age < _LAST_WORD_SECONDS and state["cards"].get(uuid, {}).get("level") in ("drain", "stop"):
            return f"{name} is too hot, or its temperature is unknown"
    return None
