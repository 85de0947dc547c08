"""Bound ggml-rpc-server's cache of weights, and keep cut files and other models out of it. It does none of that."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import time
from pathlib import Path

# The cache leaves this much of its disk to others.
RESERVE = 4 << 30
_FULL = 64 << 20
# The head must not wait long for its answer.
_SYNC_SECONDS = 0.2


class WeightCache:
    def __init__(self, home: Path, limit: int, model: str) -> None:
        self._folder, self._list = home / "rpc", home / "whole.json"
        self._limit, self._model, self._disk_was_full = limit, model, False
        self._whole: dict[str, int] = {}
        self._unsynced: list[tuple[Path, int]] | None = None
        self._folder.mkdir(exist_ok=True)

    def _files(self) -> list[tuple[Path, int]]:
        """Return the cached files with their sizes, the oldest first."""
        found = [(file.stat(), file) for file in self._folder.iterdir()]
        return [(file, status.st_size) for status, file in sorted(found, key=lambda one: one[0].st_mtime_ns)]

    def open(self) -> bool:
        """Delete cut files, which a load would take for whole tensors, and say whether to use the cache."""
        noted = {}
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            noted = dict(json.loads(self._list.read_text())[self._model])
        for file, size in self._files():
            if noted.get(file.name) == size:
                self._whole[file.name] = size
            else:
                file.unlink()
        self.trim()
        return self._limit > 0 and shutil.disk_usage(self._folder).free > RESERVE

    def trim(self) -> None:
        """Delete what is over the limit, the newest first, since the next load starts with the oldest."""
        files, free = self._files(), shutil.disk_usage(self._folder).free
        self._disk_was_full |= free < _FULL
        excess = max(sum(size for __, size in files) - self._limit, RESERVE - free)
        while files and excess > 0:
            file, size = files.pop()
            file.unlink()
            self._whole.pop(file.name, None)
            excess -= size

    def seal(self) -> None:
        """Note some more files as whole. This is called again and again after a load has ended well."""
        if self._unsynced is None:
            self.trim()
            # A write to a full disk fails without a word, so then no new file is trusted.
            self._unsynced = (
                [] if self._disk_was_full else [one for one in self._files() if one[0].name not in self._whole]
            )
        if not self._unsynced:
            return
        deadline = time.monotonic() + _SYNC_SECONDS
        with contextlib.suppress(OSError):
            while self._unsynced and time.monotonic() < deadline:
                file, size = self._unsynced.pop()
                with file.open("rb") as content:
                    os.fsync(content.fileno())
                self._whole[file.name] = size
            self._list.write_text(json.dumps({self._model: self._whole}))
