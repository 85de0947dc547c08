"""The builds on a host, the links to the current and the previous one, and their pruning."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .._core import paths
from .._core.errors import FleetError
from .._core.files import read_text, remove_tree
from .._core.locks import locked
from . import manifest
from .build_types import Inputs, Manifest

_NAME = "[0-9a-f]{16}"


@dataclass(frozen=True)
class Store:
    prefix: Path
    name: str = ""  # of an entry of llama_cpp_builds. Its link then stands in for `current`

    @classmethod
    def holding(cls, program: Path) -> tuple[Store, str] | None:
        """The store and the build that a program is in."""
        found = re.fullmatch(f"(.+)/builds/({_NAME})/bin/[^/]+", str(program))
        return (cls(Path(found[1])), found[2]) if found else None

    def folder(self, name: str) -> Path:
        if not re.fullmatch(_NAME, name):
            raise FleetError(f"'{name}' is not a build's fingerprint.")
        return self.prefix / "builds" / name

    def names(self) -> list[str]:
        """The newest first."""
        folders = [path for path in self.prefix.glob("builds/*") if re.fullmatch(_NAME, path.name)]
        return [path.name for path in sorted(folders, key=lambda path: path.stat().st_mtime, reverse=True)]

    def intact(self) -> list[Manifest]:
        return list(filter(None, (manifest.read_intact(self.folder(name)) for name in self.names())))

    def inputs(self, name: str | None) -> Inputs | None:
        record = manifest.read(self.folder(name)) if name else None
        return record.get("inputs") if record else None

    @property
    def link(self) -> Path:
        return self.prefix / "named" / self.name if self.name else self.prefix / "current"

    @property
    def current(self) -> str | None:
        name = self.link.resolve().name
        return name if re.fullmatch(_NAME, name) else None

    def named(self) -> dict[str, str]:
        """The fingerprint of each named build."""
        return {link.name: link.resolve().name for link in self.prefix.glob("named/[!.]*")}

    @contextlib.contextmanager
    def staging(self, name: str) -> Iterator[Path]:
        """A folder to fill. It gets the build's name only when the block has ended well."""
        with locked(self.prefix / ".lock", 1800):
            staging, destination = self.prefix / "builds/.staging", self.folder(name)
            remove_tree(staging)
            staging.mkdir(parents=True)
            try:
                yield staging
                # Another run may have put it there meanwhile, and be serving from it.
                if not manifest.read_intact(destination):
                    os.sync()
                    remove_tree(destination)
                    staging.rename(destination)
            finally:
                remove_tree(staging)

    def switch(self, name: str) -> list[str]:
        """Gives the builds that were pruned."""
        with locked(self.prefix / ".lock", 1800):
            if not manifest.read_intact(self.folder(name)):
                raise FleetError(f"{self.folder(name)} is no longer whole, and was not put into service. Run again.")
            previous, names = self.current, self.names()
            if previous == name:
                return []
            if previous and not self.name:
                self._link(self.prefix / "previous", previous)
            self._link(self.link, name)
            # One that is newer than the previous may be another run's, on its way into service.
            older = names[names.index(previous) + 1 :] if previous in names and not self.name else []
            pruned = sorted(set(older) - {name, *self.named().values()} - in_use())
            for old in pruned:
                self.delete(old)
            return pruned

    def delete(self, name: str) -> None:
        # The manifest goes first, so that a half-removed build is never taken for whole.
        (self.folder(name) / manifest.NAME).unlink(missing_ok=True)
        remove_tree(self.folder(name))

    def go_back(self, name: str) -> None:
        with locked(self.prefix / ".lock", 1800):
            if manifest.read_intact(self.folder(name)):
                self._link(self.link, name)

    def _link(self, link: Path, name: str) -> None:
        link.parent.mkdir(exist_ok=True)
        new = link.with_name(f".{link.name}.new")
        new.unlink(missing_ok=True)
        new.symlink_to(self.folder(name))
        new.replace(link)


def in_use() -> set[str]:
    """Builds that an instance is set to start from or to roll back to, or that any process runs."""
    # A record is searched as text, so that no format of it, and no damage to it, hides the build that it names.
    texts = [read_text(path) or "" for path in paths.SERVER_CONFIG.rglob("*.json")]
    for program in Path("/proc").glob("[0-9]*/exe"):
        with contextlib.suppress(OSError):
            texts.append(str(program.readlink()))
    return set(re.findall(f"/builds/({_NAME})/", " ".join(texts)))


def remove_stale(folder: Path, days: float, keep: Path) -> None:
    for path in folder.glob("*"):
        if path not in (keep, *keep.parents) and time.time() - path.lstat().st_mtime > days * 86400:
            if path.is_dir():
                remove_tree(path)
            else:
                path.unlink()
