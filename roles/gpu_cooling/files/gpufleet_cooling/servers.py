"""Stop and start llama-server instances, and keep them from starting on a card that is not safe."""

from __future__ import annotations

import contextlib
import math
import subprocess
import time
from collections.abc import Sequence

from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.levels import is_running, too_hot_to_serve
from ansible_collections.gpufleet.lab.plugins.module_utils._model.governor_facts import GovernorConfig, GovernorState

from .files import Files

# A governor that has died is believed for this long about a hot card.
_LAST_WORD_SECONDS = 300


def systemctl(verb: str, instance: str) -> None:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(["systemctl", verb, "--no-block", f"gpufleet-llama@{instance}"], timeout=10, check=False)


def mark_for_start(files: Files, instance: str) -> None:
    files.stopped_servers.mkdir(parents=True, exist_ok=True)
    (files.stopped_servers / instance).touch()


def stop(files: Files, instance: str) -> None:
    """One that its owner has stopped is not noted, and so is not started later."""
    if files.is_running(instance):
        mark_for_start(files, instance)
        systemctl("stop", instance)


def start(instance: str) -> None:
    # Starts that were put off must not count as crashes.
    systemctl("reset-failed", instance)
    systemctl("start", instance)


def objection(config: GovernorConfig, state: GovernorState | None, cards: Sequence[str]) -> str | None:
    """Why a server must not start on these cards now, nor go on without a governor."""
    if not config or state is None:
        return f"the governor's {'state' if config else 'settings'} cannot be read" if cards else None
    age = time.monotonic() - state.get("monotonic", -math.inf)
    alive = is_running(state)
    for uuid in (uuid for uuid in cards if uuid in config.get("cards", {})):
        name = config["cards"][uuid]["label"]
        if not alive and config["cards"][uuid]["passive"]:
            return f"{name} has no fan, and the governor is not running"
        last = state.get("cards", {}).get(uuid)
        if not alive and last and last.get("needs_clock_ceiling"):
            return f"{name} needs its clock ceiling to stay cool, and the governor is not running"
        if age < _LAST_WORD_SECONDS and too_hot_to_serve(last):
            return f"{name} is too hot, or its temperature is unknown"
    return None
