"""What has to change for the observed instances to become the wanted ones. No I/O."""

from __future__ import annotations

from collections.abc import Mapping

from .._model.change import Action, Change
from .deployed import Deployed
from .observe import Observed


def compare(wanted: Mapping[str, Deployed | None], found: Mapping[str, Observed]) -> dict[str, Change]:
    """By instance, removals first. A wanted one is None while its build is still to come."""
    changes = {
        name: Change(Action.REMOVE, f"instance {name}", "it is no longer in the inventory")
        for name in found
        if name not in wanted
    }
    for name, goal in wanted.items():
        if reason := _reason(goal, found.get(name)):
            running = name in found and found[name].process
            changes[name] = Change(Action.RESTART if running else Action.START, f"instance {name}", reason)
    return changes


def _reason(goal: Deployed | None, found: Observed | None) -> str | None:
    """Read from the running process, so a run that died between writing and restarting is finished."""
    if not found:
        return "it is new"
    if not found.deployed:
        return "its record on the host is damaged"
    if not goal:
        return "its build changes"
    if found.deployed != goal:
        return _difference(found.deployed, goal)
    if not found.process:
        return "it is not running"
    faults = {
        "it still runs on earlier settings": found.process.stamp != goal.stamp,
        "it would not start at boot": not found.starts_at_boot,
        "its status port is closed": not found.has_status_port,
        "it does not answer": found.hung,
    }
    return next((fault for fault, holds in faults.items() if holds), None)


def _difference(old: Deployed, new: Deployed) -> str:
    before, after = _aspects(old), _aspects(new)
    if changed := [name for name in before if before[name] != after[name]]:
        return f"there is a change to its {' and '.join(changed)}"
    if old.launch != new.launch:
        return "there is a change to its options"
    return "there is a change to its unit, or to the file of its model or program"


def _aspects(deployed: Deployed) -> dict[str, object]:
    launch, settings = deployed.launch, deployed.settings
    return {
        "build": settings.binary,
        "model": settings.files,
        "cards": launch.cards,
        "address": (launch.host, launch.port, launch.status_port),
        "alias": settings.alias,
        "API key": deployed.api_key,
    }
