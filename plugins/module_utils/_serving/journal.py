"""A change to a host's instances, written out in full before any server stops.

Going forward or back then takes only renames, which work on a full disk. A change that was killed is undone from here.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .._core import records
from .._core.errors import FleetError
from .._core.files import remove_tree
from .._core.locks import locked
from .._deployed.drain import drained, unmark
from .._deployed.last_change import LastChange
from .._deployed.layout import Layout
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._model.change import Action, Change
from .._model.server import START_SECONDS

_INTERRUPTED = "a change that was interrupted is undone"


@dataclass(frozen=True)
class Journal:
    layout: Layout

    @property
    def folder(self) -> Path:
        return self.layout.config_dir / ".state/journal"

    @property
    def _record(self) -> Path:
        return self.folder / "open.json"

    @property
    def _committed(self) -> Path:
        return self.folder / "committed.json"

    def _side(self, name: str) -> Layout:
        return replace(self.layout, config_dir=self.folder / name)

    def begin(
        self,
        before: Mapping[str, Deployed | None],
        wanted: Mapping[str, Deployed],
        started: Collection[str],
        last_change: LastChange | None,
    ) -> None:
        """Write both states of each instance in `before`. `started` are those to start again if it is undone."""
        old, new = self._side("old"), self._side("new")
        try:
            for side in (old, new):
                side.config_dir.mkdir(parents=True)
            for name, stored in before.items():
                if stored:
                    old.write(name, stored)
                if name in wanted:
                    new.write(name, wanted[name])
                else:
                    new.config_file(name).touch()
            if last_change:
                last_change.store(new)
            existed = {name: stored is not None for name, stored in before.items()}
            records.JOURNAL.write(self._record, {"existed": existed, "started": list(started)})
        except OSError as error:
            self.discard()
            # Removing an instance may be how the owner makes room, and it cannot fail half way.
            if before.keys() & wanted.keys():
                error.filename = str(self.layout.config_dir)
                raise

    def advance(self, name: str, is_removed: bool) -> None:
        """Put an instance's new record in place. From then on, undoing the change restarts it."""
        if is_removed:
            self._side("new").config_file(name).unlink(missing_ok=True)
        else:
            self._side("new").move(name, self.layout)

    def put_back(self, name: str) -> None:
        if self._side("old").config_file(name).exists():
            self._side("old").move(name, self.layout)

    def commit(self) -> None:
        if self._record.exists():
            self._record.replace(self._committed)
            self._finish()
        else:  # it would lead back two steps
            self.layout.last_change_file.unlink(missing_ok=True)

    def discard(self) -> None:
        self._record.unlink(missing_ok=True)
        remove_tree(self.folder)

    def _finish(self) -> None:
        if self._committed.exists() and (last_change := self._side("new").last_change_file).exists():
            last_change.replace(self.layout.last_change_file)
        self.discard()

    def interrupted(self) -> dict[str, Change]:
        """Return what `recover` would undo, by instance."""
        existed, new = (records.JOURNAL.read(self._record) or {}).get("existed", {}), self._side("new")
        return {
            name: Change(Action.RESTART if existed[name] else Action.REMOVE, f"instance {name}", _INTERRUPTED)
            for name in existed
            # A key is moved before its record.
            if not new.config_file(name).exists() or new.lacks_its_key(name)
        }

    def recover(self, services: Services, drain_timeout: int) -> list[Change]:
        """Undo a change whose process was killed, or whose host lost power. The caller holds the lock."""
        record, begun = records.JOURNAL.read(self._record) or {}, self.interrupted()
        existed = record.get("existed", {})
        unmark(self.layout, existed)
        with drained(self.layout, begun, drain_timeout, START_SECONDS):
            for name in begun:
                services.stop(name)
                if existed[name]:
                    self.put_back(name)
                else:
                    services.remove(name)
            for name in (name for name in begun if name in record["started"]):
                # The next run finds it down, and says why.
                with contextlib.suppress(FleetError):
                    services.start(name)
        self._finish()
        return list(begun.values())


def recover_after_a_kill(services: Services, drain_timeout: int) -> None:
    with locked(services.layout.lock, 1800):
        Journal(services.layout).recover(services, drain_timeout)
