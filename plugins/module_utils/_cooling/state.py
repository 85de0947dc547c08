"""Read what the governor publishes, and how it is installed."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._core import paths, records
from .._core.files import hash_file
from .._model.governor_facts import Cooling, GovernorInstallation, InstalledFile
from .levels import effect_on_server, is_running
from .stored import read_config, read_published

FILES = (paths.COOLING_PROGRAM, paths.COOLING_CONFIG, paths.COOLING_UNIT, paths.COOLING_GATE)


def read_state(root: Path) -> Cooling | None:
    """None on a host that has no governor."""
    path = paths.under(root, paths.COOLING_CONFIG)
    if not os.access(path, os.R_OK):
        return None
    records.COOLING_CONFIG.read(path)  # refuses a later release's
    # The copy in use still has the limits that the cards had before the governor.
    config = read_config(root) or read_config(root, paths.COOLING_STARTED) or {"mode": "control", "cards": {}}
    state = read_published(root) or {}
    running = is_running(state)
    return {
        "running": running,
        "mode": config["mode"],
        "settings": config["cards"],
        "ignored": config.get("ignored", []),
        "cards": state["cards"] if running else {},
        "instances": state["instances"] if running else {},
        "held": sorted(path.name for path in paths.under(root, paths.COOLING_STOPPED_SERVERS).glob("*")),
    }


def read_installation(root: Path) -> GovernorInstallation:
    """What is due is read from the files' dates, so a run that was killed before the restart is finished."""
    found = {str(path): file for path in FILES if os.access(file := paths.under(root, path), os.R_OK)}
    mark = paths.under(root, paths.COOLING_STARTED)
    started = mark.stat().st_mtime if mark.exists() else 0
    bindings = paths.under(root, paths.COOLING_LIBRARIES).glob("*/pynvml.py")
    return {
        "files": {name: _describe(file) for name, file in found.items()},
        "bindings": sorted(path.parent.name for path in bindings),
        "enabled": paths.under(root, paths.COOLING_ENABLED).is_symlink(),
        "outdated": len(found) < len(FILES) or any(file.stat().st_mtime > started for file in found.values()),
    }


def _describe(file: Path) -> InstalledFile:
    status = file.stat()
    mode = f"{status.st_mode & 0o7777:04o}"
    return {"sha256": hash_file(file), "mode": mode, "own_group": status.st_gid == os.getegid()}


def read_facts(root: Path) -> Cooling | None:
    state = read_state(root)
    return {**state, "installation": read_installation(root)} if state else None


def unreadable_cards(state: Cooling) -> list[str]:
    return [card["label"] for card in state["cards"].values() if "unreadable" in card["alerts"]]


def resting(state: Cooling | None, cards: Mapping[str, Sequence[str]]) -> list[str]:
    """The instances, of those with these cards, that must not be started now."""
    if not state:
        return []
    unguarded = [] if state["running"] else state["held"]
    return [name for name, uuids in cards.items() if effect_on_server(state["cards"], uuids) or name in unguarded]


def resting_now(cards: Mapping[str, Sequence[str]]) -> list[str]:
    return resting(read_state(Path("/")), cards)
