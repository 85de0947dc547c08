"""Hosts reboot one at a time, and none follows a host that did not come back well. No I/O."""

from __future__ import annotations

from .._model.outcome import HostOutcome, HostRun, Runs


def is_due(run: HostRun) -> bool:
    return bool(run.waiting) and not run.rebooted


def join(run: HostRun, objection: str | None) -> None:
    run.queued, run.why_not_rebooted = objection is None, objection


def queued(runs: Runs) -> list[str]:
    return [host for host, run in runs.items() if run.queued]


def begin(runs: Runs, host: str) -> bool:
    """Give the host the turn, or note why it cannot have it."""
    run, others = runs[host], {name: other for name, other in runs.items() if name != host}
    failed = [name for name, other in others.items() if _has_failed(other)]
    restarting = [name for name, other in others.items() if other.outcome is HostOutcome.RESTARTING]
    run.queued = False
    if failed:
        run.why_not_rebooted = f"{', '.join(failed)} did not come back well"
    elif restarting:
        run.why_not_rebooted = f"{restarting[0]} was restarting, and only the strategy linear waits for that"
    else:
        run.begin_turn()
        run.rebooted, run.why_not_rebooted = True, None
    return run.rebooted


def end(run: HostRun, servers_missing: bool) -> None:
    """A missing server is repaired later in the run. Until then the other hosts have to serve."""
    run.outcome = HostOutcome.FAILED if servers_missing else run.before_turn


def _has_failed(run: HostRun) -> bool:
    lacks_a_server = run.outcome.lacks_a_server and run.outcome is not HostOutcome.RESTARTING
    return lacks_a_server or any(entry.get("halts") for entry in run.waiting)
