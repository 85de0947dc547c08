"""One run of ggml-rpc-server, for as long as a head uses it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from .system import LISTENING, child, ending, has_socket
from .weights import WeightCache

# By the letter in /proc. A slow disk or driver can hold a process for a while, and a signal for ever.
_STUCK_SECONDS = {"T": 5, "t": 5, "D": 60}


class Variant(TypedDict):
    """One way to start the program. A worker keeps those that its head runs with, and can roll back to."""

    argv: Sequence[str]
    environment: Mapping[str, str]


class Lease:
    def __init__(self, variant: Variant, port: int, home: Path, cache_bytes: int) -> None:
        self._port, self._cache, self._stack = port, WeightCache(home, cache_bytes), contextlib.ExitStack()
        argv = [*variant["argv"], "--host", "127.0.0.1", "--port", str(port), *["--cache"] * self._cache.open()]
        environment = {"HOME": str(home), **variant["environment"], "LLAMA_CACHE": str(home)}
        self.process = self._stack.enter_context(child(argv, environment))
        self._progress, self._listens = ("", time.monotonic()), False

    def end(self) -> None:
        self._stack.close()

    def look(self, head: str) -> tuple[str, str]:
        """Its state, and that in words."""
        if (code := self.process.poll()) is not None:
            return "lost", f"has failed: ggml-rpc-server {ending(code)}"
        if self._is_stuck():
            return "lost", "is frozen"
        if head == "loading":
            self._cache.trim()
        else:
            self._cache.seal()
        self._listens = self._listens or has_socket(self._port, LISTENING)
        return ("ready", "is ready") if self._listens else ("starting", "is still starting")

    def _is_stuck(self) -> bool:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        # The state, and the CPU time so far.
        if (now := " ".join([fields[0], *fields[11:13]])) != self._progress[0]:
            self._progress = now, time.monotonic()
        return fields[0] in _STUCK_SECONDS and time.monotonic() > self._progress[1] + _STUCK_SECONDS[fields[0]]
