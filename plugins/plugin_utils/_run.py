"""What the hosts of one run know of each other.

Ansible's workers share no memory, and a throttled task cannot see its own results on other hosts. So this lies in the
run's own temporary folder on the controller, which Ansible removes at the end.
"""

from __future__ import annotations

import contextlib
import pickle
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from ansible import constants

from ..module_utils._core.locks import locked
from ..module_utils._model.outcome import HostOutcome, HostRun, Runs

T = TypeVar("T")


def _file(name: str) -> Path:
    return Path(vars(constants)["DEFAULT_LOCAL_TMP"], f"gpufleet-{name}")


def one_host_at_a_time() -> contextlib.AbstractContextManager[object]:
    """Within one task. Under the strategy free, `throttle` does not reach across hosts' includes."""
    return locked(_file("turn.lock"), 24 * 3600)


@dataclass(frozen=True)
class Shared(Generic[T]):
    """One value for each host."""

    name: str

    @contextlib.contextmanager
    def edit(self) -> Iterator[dict[str, T]]:
        """No other worker reads or writes meanwhile."""
        path = _file(self.name)
        with locked(path.with_suffix(".lock"), 60):
            values: dict[str, T] = pickle.loads(path.read_bytes()) if path.exists() else {}
            yield values
            path.write_bytes(pickle.dumps(values))

    def read(self) -> dict[str, T]:
        with self.edit() as values:
            return values

    def publish(self, host: str, value: T) -> None:
        with self.edit() as values:
            values[host] = value


_RUNS: Shared[HostRun] = Shared("outcomes")
# The hosts whose gateway this run has brought up to date.
CURRENT_GATEWAYS: Shared[bool] = Shared("gateways")
# The errors in each host's variables that are still to be reported.
DEFERRED_ERRORS: Shared[list[str]] = Shared("errors")


@contextlib.contextmanager
def own_run(task_vars: Mapping[str, Any]) -> Iterator[HostRun]:
    # pylint: disable=contextmanager-generator-missing-cleanup  # `edit` releases its lock in a with statement
    with _RUNS.edit() as runs:
        yield runs.setdefault(task_vars["inventory_hostname"], HostRun())


@contextlib.contextmanager
def runs_of_play(task_vars: Mapping[str, Any]) -> Iterator[Runs]:
    # pylint: disable=contextmanager-generator-missing-cleanup
    with _RUNS.edit() as runs:
        everyone = task_vars["ansible_play_hosts_all"]
        for host in everyone:
            run = runs.setdefault(host, HostRun())
            # A host that has failed, or cannot be reached, has no further task that could say so.
            if host not in task_vars["ansible_play_hosts"]:
                run.outcome, run.queued = run.outcome.after_failure, False
        yield {host: runs[host] for host in everyone}


def outcomes(task_vars: Mapping[str, Any]) -> Mapping[str, HostOutcome]:
    """Of every host, also those of earlier plays and those that the run leaves out."""
    with runs_of_play(task_vars):
        pass
    return defaultdict(lambda: HostOutcome.UNTOUCHED, {host: run.outcome for host, run in _RUNS.read().items()})


def name_of_run() -> str:
    """The same for all its hosts. Names sort by time."""
    with Shared[str]("name").edit() as values:
        return values.setdefault("", time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime()))
