"""Builds on the controller: an entry for each, and their files by checksum, so that builds share libraries."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict, cast

from ...module_utils._build.build_types import Manifest
from ...module_utils._build.manifest import libraries
from ...module_utils._core import records
from ...module_utils._core.errors import FleetError
from ...module_utils._core.files import fingerprint, hash_file
from ...module_utils._core.locks import locked

KEPT_BUILDS = 10


class CacheEntry(TypedDict):
    manifest: Manifest
    archive: str  # its checksum


@dataclass
class BuildCache:
    folder: Path
    _verdicts: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def at(cls, folder: str) -> BuildCache:
        return cls(Path(folder).expanduser().absolute())

    def file(self, digest: str) -> Path:
        # A host names its files, and must not be able to name a place outside.
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise FleetError(f"'{digest}' is not a checksum.")
        return self.folder / "files" / digest

    def _entries(self) -> dict[str, CacheEntry]:
        """Return the entries, the last used first. One that does not match its own checksum is left out."""
        paths = sorted(self.folder.glob("builds/*.json"), key=lambda path: path.stat().st_mtime, reverse=True)
        found = {path.stem: records.CACHED_BUILD.read(path) or {} for path in paths}
        return {
            name: cast(CacheEntry, entry)
            for name, entry in found.items()
            if entry.pop("checksum", None) == fingerprint(entry)
        }

    def manifests(self) -> list[Manifest]:
        return [entry["manifest"] for entry in self._entries().values()]

    def _holds(self, digest: str) -> bool:
        return self.file(digest).is_file() and hash_file(self.file(digest)) == digest

    def is_sound(self, name: str) -> bool:
        if name not in self._verdicts:
            entry = self._entries().get(name)
            self._verdicts[name] = entry is not None and all(map(self._holds, _digests(entry)))
        return self._verdicts[name]

    @property
    def damaged(self) -> list[str]:
        return [name for name, sound in self._verdicts.items() if not sound]

    def size(self, name: str) -> int | None:
        """Return the most bytes that a copy takes, since a host may have some of the libraries."""
        entry = self._entries().get(name)
        return sum(self.file(digest).stat().st_size for digest in _digests(entry)) if entry else None

    def use(self, name: str) -> CacheEntry:
        if not (entry := self._entries().get(name)):
            raise FleetError(f"Build {name} is no longer in {self.folder}. Run again.")
        (self.folder / "builds" / f"{name}.json").touch()
        return entry

    def add(
        self, manifest: Manifest, archive: str, files: Mapping[str, str], fetch: Callable[[str, str], object]
    ) -> None:
        """Fetch a build, whose `files` give each checksum's path on the host. The entry comes last, so it is whole."""
        with locked(self.folder / ".lock", 3600):
            for name in ("files", "builds"):
                (self.folder / name).mkdir(exist_ok=True)
            for digest, remote in files.items():
                if not self._holds(digest):
                    fetch(remote, str(partial := self.folder / "files/.partial"))
                    if hash_file(partial) != digest:
                        raise FleetError(f"{remote} was damaged on its way to the controller. Run again.")
                    partial.replace(self.file(digest))
            entry = {"manifest": manifest, "archive": archive}
            path = self.folder / "builds" / f"{fingerprint(manifest['inputs'])}.json"
            records.CACHED_BUILD.write(path, {**entry, "checksum": fingerprint(entry)})
            self._prune()

    def _prune(self) -> None:
        kept = dict(list(self._entries().items())[:KEPT_BUILDS])
        needed = {*kept, *(digest for entry in kept.values() for digest in _digests(entry))}
        for path in (*self.folder.glob("builds/*.json"), *self.folder.glob("files/*")):
            # Only names of our own making, in case the folder holds anything else.
            if path.stem not in needed and re.fullmatch(r"[0-9a-f]{16}\.json|[0-9a-f]{64}", path.name):
                path.unlink()


def _digests(entry: CacheEntry) -> list[str]:
    return [entry["archive"], *libraries(entry["manifest"]).values()]
