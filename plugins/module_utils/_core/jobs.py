"""Long work in a detached process, which outlives the SSH connection that started it.

A module call starts the job or joins it, waits a little, and reports progress. The action plugin calls again
until the job ends. One job runs in a folder at a time; a run that wants another job waits its turn.
"""

from __future__ import annotations

import os
import signal
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, cast

from . import records
from .errors import FleetError
from .files import explain, fingerprint, write_atomically
from .locks import try_lock

Report = Callable[[str], None]
Work = Callable[[Report], None]

# The action plugin sets `joined` from the previous call's result.
POLL_ARGUMENTS = {"poll_seconds": {"type": "int", "default": 30}, "joined": {"type": "bool", "default": False}}


_RESERVE_BYTES = 64 << 10


class Progress(TypedDict, total=False):
    finished: bool
    joined: bool
    progress: str


class _State(TypedDict, total=False):
    key: str
    progress: str
    error: str
    done: bool


def _read(path: Path) -> _State:
    return cast(_State, records.JOB.read(path) or {})


@dataclass(frozen=True)
class Job:
    folder: Path
    key: str

    def advance(self, work: Work, seconds: float, joined: bool) -> Progress:
        """Start or follow the job. `joined` tells this run's own failure from an old one, which is retried."""
        deadline = time.monotonic() + seconds
        while True:
            lock = try_lock(self.folder / ".job.lock")
            state = _read(self._state_file)
            ours = state.get("key") == self.key
            try:
                if joined and not ours and (failure := _read(self._failure_file(self.key))):
                    return self._conclude(failure)
                if lock is not None:
                    if joined and ours:
                        return self._conclude(state)
                    self._set_aside(state)
                    self._detach(work, lock)
            finally:
                if lock is not None:
                    os.close(lock)
            joined = ours or lock is not None
            if time.monotonic() >= deadline:
                progress = state.get("progress", "starting") if joined else "waiting for another run's job"
                return {"finished": False, "joined": joined, "progress": progress}
            time.sleep(0.2)

    @property
    def _state_file(self) -> Path:
        return self.folder / ".job.json"

    @property
    def _reserve(self) -> Path:
        """Room for the job's last word, should it fill the disk."""
        return self.folder / ".job.reserve"

    def _failure_file(self, key: str) -> Path:
        return self.folder / f".failed-{fingerprint(key)}.json"

    def _set_aside(self, last: _State) -> None:
        """Another job's run may not have read its failure yet, and would start that job again."""
        if last.get("key") and not last.get("done"):
            records.JOB.write(self._failure_file(last["key"]), last, 0o600)
        self._failure_file(self.key).unlink(missing_ok=True)

    def _write(self, **state: object) -> None:
        records.JOB.write(self._state_file, {"key": self.key, **state}, 0o600)

    @staticmethod
    def _conclude(state: _State) -> Progress:
        if "error" in state:
            raise FleetError(state["error"])
        if not state.get("done"):
            raise FleetError(
                f"The background job was killed at '{state.get('progress')}', by a reboot, a signal or "
                "a lack of memory. Run again to finish it."
            )
        return {"finished": True}

    def _detach(self, work: Work, lock: int) -> None:
        write_atomically(self._reserve, " " * _RESERVE_BYTES, 0o600)
        self._write(progress="starting")
        if child := os.fork():
            os.waitpid(child, 0)
            return
        try:
            os.setsid()
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            if os.fork() == 0:
                # Compilers inherit the lock: if only this process is killed, the folder stays taken until they end.
                os.set_inheritable(lock, True)
                self._work(work)
        finally:
            os._exit(0)

    def _work(self, work: Work) -> None:
        null = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(null, stream)
        os.chdir("/")
        outcome: dict[str, object] = {"done": True}
        try:
            work(lambda progress: self._write(progress=progress))
        except FleetError as error:
            outcome = {"error": str(error)}
        except OSError as error:
            outcome = {"error": explain(error, self.folder)}
        except Exception:
            outcome = {"error": traceback.format_exc()}
        self._reserve.unlink(missing_ok=True)
        self._write(**outcome)
