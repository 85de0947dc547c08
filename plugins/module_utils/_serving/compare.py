"""Work out what has to change for the observed instances to become the wanted ones. No I/O."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._deployed.observe import Observed
from .._deployed.record import Deployed
from .._model.change import Action, Change
from .differences import describe_difference


def compare(
    wanted: Mapping[str, Deployed | None],
    found: Mapping[str, Observed],
    paused: Collection[str] = (),
    disabled: Collection[str] = (),
) -> dict[str, Change]:
    """Return each instance's change, removals first. A wanted one is None while its build is still to come."""
    changes = {}
    for name in (name for name in found if name not in wanted):
        why = "it has enabled: false" if name in disabled else "it is no longer in the inventory"
        changes[name] = Change(Action.REMOVE, f"instance {name}", why)
    for name, goal in wanted.items():
        seen, subject = found.get(name), f"instance {name}"
        running, reason = seen and seen.process, _reason(goal, seen)
        if name not in paused:
            if reason:
                action = Action.RELOAD if _can_reload(goal, seen) else Action.RESTART if running else Action.START
                changes[name] = Change(action, subject, reason)
        elif running:
            changes[name] = Change(Action.PAUSE, subject, "it is paused, and still runs")
        elif not (seen and goal and seen.deployed == goal):
            changes[name] = Change(Action.CONFIGURE, subject, f"{reason}; it stays paused")
        elif not seen.waiting:
            changes[name] = Change(Action.CONFIGURE, subject, "nothing would start it when its pause ends")
    return changes


def _reason(goal: Deployed | None, found: Observed | None) -> str | None:
    """Say why an instance has to start. The running process counts too, so an interrupted run gets finished."""
    if not found:
        return "it is new"
    if not found.deployed:
        return "its record on the host is damaged"
    if not goal:
        return "its build changes"
    if found.deployed != goal:
        return describe_difference(found.deployed, goal)
    return _fault(found, goal)


def _can_reload(goal: Deployed | None, found: Observed | None) -> bool:
    """Say whether a sound shelf has to change in its models alone."""
    if not (goal and found and (stored := found.deployed)):
        return False
    return stored.stamp != goal.stamp and stored.can_reload_to(goal) and not _fault(found, stored)


def _fault(found: Observed, goal: Deployed) -> str | None:
    if not found.process:
        return "it is not running"
    faults = {
        "it still runs on earlier settings": found.process.stamp != goal.stamp,
        "it would not start at boot": not found.starts_at_boot,
        "its status port is closed": not found.has_status_port,
        "it does not answer": found.hung,
    }
    return next((fault for fault, holds in faults.items() if holds), None)
