"""Name a task once it has run for a while, so that a quiet run is not taken for a stuck one."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from .summary import PROGRESS


class LongTasks:
    def __init__(self, show: Callable[[str], None], seconds: float = 10) -> None:
        self._show, self._seconds = show, seconds
        self._running: dict[str, tuple[str, float]] = {}
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def begin(self, host: str, task: str) -> None:
        self._running[host] = task, time.monotonic()
        if not self._watcher.is_alive():
            self._watcher.start()

    def end(self, host: str) -> None:
        self._running.pop(host, None)

    def _watch(self) -> None:
        named: set[tuple[str, float]] = set()
        while True:
            time.sleep(self._seconds / 10)
            for host, (task, began) in self._running.copy().items():
                if time.monotonic() > began + self._seconds and (host, began) not in named:
                    named.add((host, began))
                    self._show(f"{PROGRESS} {host}: {task}")
