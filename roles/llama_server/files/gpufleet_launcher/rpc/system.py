"""Child processes, sockets and the state file."""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import IO

from ansible_collections.gpufleet.lab.plugins.module_utils._core import records
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Supervised

_SET_PARENT_DEATH_SIGNAL = 1
# By the letter in /proc. A slow disk or driver can hold a process for a while, and a signal for ever.
_STUCK_SECONDS = {"T": 5, "t": 5, "D": 60}


def _prepare_child() -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    # llama.cpp aborts whenever it loses a peer, and a dump would be as large as the model.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@contextlib.contextmanager
def child(
    argv: Sequence[str],
    environment: Mapping[str, str],
    log: IO[str] | None = None,
    sockets: Sequence[socket.socket] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a child until the block or this process ends. It is killed, since a clean exit would wait for its peer."""
    quiet_abort = {**environment, "GGML_NO_BACKTRACE": "1"}
    passed = [one.fileno() for one in sockets]
    process = subprocess.Popen(argv, env=quiet_abort, stderr=log, pass_fds=passed, preexec_fn=_prepare_child)  # noqa: PLW1509
    try:
        yield process
    finally:
        process.kill()
        # One that is stuck in the driver ignores even that.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(15)


class StallDetector:
    """Tells when a process has stopped running, though it is still there."""

    def __init__(self, pid: int) -> None:
        self._file, self._seen, self._since = Path(f"/proc/{pid}/stat"), [""], time.monotonic()

    def is_stuck(self) -> bool:
        fields = self._file.read_text().rpartition(")")[2].split()
        # The state, and the CPU time so far.
        if (now := [fields[0], *fields[11:13]]) != self._seen:
            self._seen, self._since = now, time.monotonic()
        return fields[0] in _STUCK_SECONDS and time.monotonic() > self._since + _STUCK_SECONDS[fields[0]]


def ending(code: int) -> str:
    return f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return int(trial.getsockname()[1])


def own_sockets(state: str) -> list[tuple[str, str]]:
    """List both ends of this user's TCP sockets in that state. No other user's program can pass for ours."""
    rows = (line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:])
    return [(row[1], row[2]) for row in rows if row[3] == state and int(row[7]) == os.getuid()]


def has_socket(port: int, state: str) -> bool:
    return any(local.endswith(f":{port:04X}") for local, __ in own_sockets(state))


class StateFile:
    """The state that the status port, `make status` and a run read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._written: Supervised | None = None

    def write(self, message: str, state: Supervised) -> None:
        """Store and log a state, if it is new."""
        if state != self._written:
            self._written = state
            records.RPC_STATE.write(self._path, asdict(state), 0o600)
            print(message, flush=True)
