"""How each host stands in the run, and what the others may conclude from that."""

from __future__ import annotations

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._core.locks import locked
from ...module_utils._model.outcome import HostOutcome, HostRun, Runs
from .stores import RUN_NAME, RUNS, run_file


def one_host_at_a_time() -> contextlib.AbstractContextManager[object]:
    """Keep other hosts out of a task. Under the strategy free, `throttle` does not reach across their includes."""
    return locked(run_file("turn.lock"), 24 * 3600)


@contextlib.contextmanager
def own_run(task_vars: Mapping[str, Any]) -> Iterator[HostRun]:
    # pylint: disable=contextmanager-generator-missing-cleanup  # `edit` releases its lock in a with statement
    with RUNS.edit() as runs:
        yield runs.setdefault(task_vars["inventory_hostname"], HostRun())


@contextlib.contextmanager
def runs_of_play(task_vars: Mapping[str, Any]) -> Iterator[Runs]:
    # pylint: disable=contextmanager-generator-missing-cleanup
    with RUNS.edit() as runs:
        everyone = task_vars["ansible_play_hosts_all"]
        for host in everyone:
            run = runs.setdefault(host, HostRun())
            # A host that has failed, or cannot be reached, has no further task that could say so.
            if host not in task_vars["ansible_play_hosts"]:
                run.outcome, run.queued = run.outcome.after_failure, False
        yield {host: runs[host] for host in everyone}


def outcomes(task_vars: Mapping[str, Any]) -> Mapping[str, HostOutcome]:
    """Return the outcome of every host, also of those in earlier plays and those that the run leaves out."""
    with runs_of_play(task_vars):
        pass
    return defaultdict(lambda: HostOutcome.UNTOUCHED, {host: run.outcome for host, run in RUNS.read().items()})


def note_outcome(task_vars: Mapping[str, Any], outcome: HostOutcome) -> None:
    with own_run(task_vars) as run:
        run.outcome = outcome


def cards_wait(task_vars: Mapping[str, Any]) -> bool:
    """Say whether a card of this host is unusable until a reboot."""
    with own_run(task_vars) as run:
        return run.cards_wait


def name_of_run() -> str:
    """Return a name that is the same for all the run's hosts. Names sort by time."""
    with RUN_NAME.edit() as values:
        return values.setdefault("", time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime()))
