"""List what takes room on a host's disk and what uses it, and remove what may go."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._build.store import Store, in_use
from .._core import paths
from .._core.files import read_text, remove_tree
from .._core.locks import locked
from .._deployed import conversations
from .._deployed.last_change import read_last_change
from .._deployed.layout import Layout
from .._model.server import label_of
from .._models import other_users
from .._models.convert import WORK_FOLDER
from .._models.ledger import Ledger


@dataclass(frozen=True)
class Item:
    path: str
    size: int | None  # None for a file that an instance names, and the host lacks
    use: str
    removable: bool = False


@dataclass(frozen=True)
class Storage:
    folder: Path
    layout: Layout
    wanted: Mapping[str, Sequence[str]]  # the files that each instance of the inventory names
    builds: Collection[str]  # the names in llama_cpp_builds
    converter: Path = paths.CONVERTER
    store: Store = Store(paths.BUILDS)  # noqa: RUF009
    root: Path = Path("/")
    caches: Path = paths.SERVER_CACHE

    def items(self) -> list[Item]:
        return [*self.models(), *self._leftovers(), *self._conversations(), *self._builds()]

    @contextlib.contextmanager
    def at_rest(self, is_removing: bool) -> Iterator[None]:
        """Keep any download, compile or restart from being under way while files are removed."""
        locks = (
            self.folder / ".job.lock",
            paths.BUILD_WORK / ".job.lock",
            self.store.prefix / ".lock",
            self.layout.lock,
        )
        with contextlib.ExitStack() as held:
            for lock in (lock for lock in locks if is_removing and lock.exists()):
                held.enter_context(locked(lock, 10))
            yield

    def remove(self, item: Item) -> None:
        path = Path(item.path)
        if path.parent == self.store.prefix / "builds":
            for name, build in self.store.named().items():
                if build == path.name:
                    Store(self.store.prefix, name).link.unlink()
            self.store.delete(path.name)
        elif path.is_dir():
            remove_tree(path)
        else:
            path.unlink()
            Ledger(self.folder).forget(path)
        with contextlib.suppress(OSError):  # at the first folder that holds more
            for parent in path.parents:
                if self.folder in parent.parents:
                    parent.rmdir()

    def _is_shared(self, path: Path) -> bool:
        return other_users.is_on_network_disk(path) or other_users.is_exported(path, self.root)

    def _users(self) -> dict[Path, list[str]]:
        """Return the instances that use each file, by its real path."""
        stored = {
            label_of(name, key): model.launch.files
            for name, one in self.layout.read_all().items()
            for key, model in one.members.items()
        }
        users: dict[Path, list[str]] = {}
        for name in sorted({*self.wanted, *stored}):
            for path in {Path(os.path.realpath(path)) for path in (*self.wanted.get(name, ()), *stored.get(name, ()))}:
                users.setdefault(path, []).append(name)
        return users

    def models(self) -> Iterator[Item]:
        ledger, users = Ledger(self.folder), self._users()
        last = read_last_change(self.layout)
        earlier = {path for one in last.before.values() if one for path in one.launch.files} if last else set()
        # As text, so that no damage to a record, and no flag, hides a file that an instance starts with.
        named = "\n".join(read_text(file) or "" for file in self.layout.config_dir.glob("*.json"))
        here = [path for path in sorted(self.folder.rglob("*")) if _is_model(path, ledger)]
        held = other_users.in_use(here)
        for path in here:
            real, fetched = Path(os.path.realpath(path)), ledger.is_fetched(path)
            if real in users:
                use, removable = f"used by {', '.join(users[real])}", False
            elif not fetched:
                use, removable = "unused; your own file", False
            elif path in held or str(path) in named or str(real) in named:
                use, removable = "in use outside the inventory", False
            elif self._is_shared(path):
                use, removable = "unused here; other hosts may share this disk", False
            else:
                use, removable = "unused, but for a rollback" if str(path) in earlier else "unused", True
            size = path.stat().st_size
            if removable and (path.is_symlink() or path.stat().st_nlink > 1) and (original := ledger.original_of(path)):
                size, use = 0, f"{use}; only a link to {original}"
            yield Item(str(path), size, use, removable)
        for path in sorted(users.keys() - {Path(os.path.realpath(path)) for path in here}):
            if path.is_file() or path.suffix == ".gguf":
                yield Item(
                    str(path), path.stat().st_size if path.is_file() else None, f"used by {', '.join(users[path])}"
                )

    def _leftovers(self) -> Iterator[Item]:
        missing = [Path(path) for files in self.wanted.values() for path in files if not Path(path).exists()]
        awaited = {path.parent for path in missing if self.folder in path.parents}
        parts = [path for path in self.folder.rglob(".*.part") if re.fullmatch(r"\.[0-9a-f]{16}\.part", path.name)]
        for path in sorted(
            [*(path for path in parts if WORK_FOLDER not in path.parts), *self.folder.rglob(WORK_FOLDER)]
        ):
            if path.parent in awaited or self._is_shared(path):
                yield Item(str(path), _size(path), "unfinished; a run may resume it")
            else:
                yield Item(str(path), _size(path), "unfinished, and no longer wanted", removable=True)
        if self.converter.is_dir():
            yield Item(str(self.converter), _size(self.converter), "the converter; installed again when needed", True)

    def _conversations(self) -> Iterator[Item]:
        for folder in sorted(self.caches.glob(f"*/{conversations.FOLDER}")):
            if not folder.is_symlink() and (size := _size(folder)):
                yield Item(str(folder), size, f"saved conversations of {folder.parent.name}", removable=True)

    def _builds(self) -> Iterator[Item]:
        links = {name: (self.store.prefix / name).resolve().name for name in ("previous", "current")}
        uses = dict.fromkeys(in_use(), "a build that an instance uses, or can roll back to")
        uses.update({build: f"the build '{name}'" for name, build in self.store.named().items() if name in self.builds})
        uses.update({build: f"the {link} build" for link, build in links.items()})
        for name in self.store.names():
            folder = self.store.folder(name)
            yield Item(str(folder), _size(folder), uses.get(name, "an unused build"), name not in uses)


def _is_model(path: Path, ledger: Ledger) -> bool:
    return path.is_file() and WORK_FOLDER not in path.parts and bool(path.suffix == ".gguf" or ledger.recorded(path))


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path, *path.rglob("*")) if not file.is_dir())
