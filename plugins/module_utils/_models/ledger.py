"""What is known of the model files on a host."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from .._core import records
from .._core.files import hash_file
from .._core.jobs import Report

# The first release did not note which files it had fetched. Only these places are surely its own.
_FIRST_RELEASE = re.compile(r"(url|controller)/[0-9a-f]{16}/[^/]+|[\w.-]+/(?!snapshots/)[\w.-]+/(main|[0-9a-f]{40})/.+")


class Ledger:
    """Checksums by size and modification time, so that a rerun hashes nothing."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / ".checksums.json"
        self._files: dict[str, Any] = (records.MODEL_CHECKSUMS.read(self._path) or {}).get("files", {})

    def _key(self, path: Path) -> str:
        # Relative, so that the folder can move to another disk.
        return str(path.relative_to(self._path.parent) if path.is_relative_to(self._path.parent) else path)

    def recorded(self, path: Path) -> str | None:
        """The last checksum, though the file may have changed since."""
        digest: str | None = self._files.get(self._key(path), {}).get("sha256")
        return digest

    def known(self, path: Path) -> str | None:
        unchanged = path.is_file() and self._identity(path).items() <= self._files.get(self._key(path), {}).items()
        return self.recorded(path) if unchanged else None

    def has_other_size(self, path: Path) -> bool:
        """Say whether the file is there, and no longer has the size that was noted."""
        noted = self._files.get(self._key(path), {}).get("size")
        return path.is_file() and noted not in (None, path.stat().st_size)

    def confirm(self, path: Path, report: Report) -> None:
        """Know a file again that was only touched or copied."""
        if not self.known(path) and path.is_file() and self.recorded(path):
            report(f"checking {path.name}")
            if (digest := hash_file(path)) == self.recorded(path):
                self.note(path, digest)

    def digest(self, path: Path, report: Report) -> str:
        if not (digest := self.known(path)):
            report(f"checking {path.name}")
            self.note(path, digest := hash_file(path))
        return digest

    def note(self, path: Path, digest: str) -> None:
        earlier = self._files.get(self._key(path), {"fetched": False})
        kept = earlier if earlier.get("sha256") == digest else {"fetched": False}
        self._files[self._key(path)] = {**kept, **self._identity(path), "sha256": digest}
        self._store()

    def note_fetched(self, path: Path, original: Path | None = None) -> None:
        """It was downloaded, copied, linked or converted by this collection, which may therefore delete this name."""
        entry = self._files[self._key(path)]
        entry.pop("original", None)
        entry.update({"fetched": True, **({"original": str(original)} if original else {})})
        self._store()

    def original_of(self, path: Path) -> str | None:
        """Return the file of the host's that was taken in place of a download."""
        original: str | None = self._files[self._key(path)].get("original") if self.known(path) else None
        return original

    def is_fetched(self, path: Path) -> bool:
        """And has not been written to since."""
        key = self._key(path)
        fetched = self._files.get(key, {}).get("fetched", _FIRST_RELEASE.fullmatch(key))
        return bool(fetched and self.known(path) and (not path.is_symlink() or self.original_of(path)))

    def link_copy(self, path: Path, digest: str) -> bool:
        """Put a file that was fetched under another name there too. Gives whether there was one."""
        for twin in (self._path.parent / key for key, entry in self._files.items() if entry.get("sha256") == digest):
            if self.is_fetched(twin):
                with contextlib.suppress(OSError):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    os.link(twin, path)
                    self.note(path, digest)
                    self.note_fetched(path)
                    return True
        return False

    def forget(self, path: Path) -> None:
        if self._files.pop(self._key(path), None):
            self._store()

    def _store(self) -> None:
        records.MODEL_CHECKSUMS.write(self._path, {"files": self._files})

    @staticmethod
    def _identity(path: Path) -> dict[str, int]:
        return {"size": path.stat().st_size, "mtime_ns": path.stat().st_mtime_ns}
