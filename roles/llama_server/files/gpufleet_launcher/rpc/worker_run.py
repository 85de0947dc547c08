"""One run of ggml-rpc-server, for as long as a head uses it."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.drain import LISTENING
from ansible_collections.gpufleet.lab.plugins.module_utils._remote.workers import WorkerVariant

from .system import StallDetector, child, ending, has_socket
from .weights import WeightCache


class WorkerRun:
    def __init__(self, variant: WorkerVariant, port: int, home: Path, cache: WeightCache) -> None:
        self._port, self._cache, self._stack = port, cache, contextlib.ExitStack()
        argv = [*variant["argv"], "--host", "127.0.0.1", "--port", str(port), *["--cache"] * self._cache.open()]
        environment = {"HOME": str(home), **variant["environment"], "LLAMA_CACHE": str(home)}
        self.process = self._stack.enter_context(child(argv, environment))
        self._progress, self._listens = StallDetector(self.process.pid), False

    def end(self) -> None:
        self._stack.close()

    def look(self, head: str) -> tuple[str, str]:
        """Return the state of the process, and a phrase for it."""
        if (code := self.process.poll()) is not None:
            return "lost", f"has failed: ggml-rpc-server {ending(code)}"
        if self._progress.is_stuck():
            return "lost", "is frozen"
        if head == "loading":
            self._cache.trim()
        else:
            self._cache.seal()
        self._listens = self._listens or has_socket(self._port, LISTENING)
        return ("ready", "is ready") if self._listens else ("starting", "is still starting")
