"""The instances as they were before the last run that changed them. No key is kept: it may be revoked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._core import records
from .layout import Layout
from .record import Deployed


@dataclass(frozen=True)
class LastChange:
    run: str  # the same on all hosts that one run changed
    before: Mapping[str, Deployed | None]  # None for an instance that was new. Empty once it is rolled back

    def store(self, layout: Layout) -> None:
        before = {name: one and one.record() for name, one in self.before.items()}
        layout.last_change_file.parent.mkdir(exist_ok=True)
        records.LAST_CHANGE.write(layout.last_change_file, {"run": self.run, "before": before}, 0o600)


def read_last_change(layout: Layout) -> LastChange | None:
    record = records.LAST_CHANGE.read(layout.last_change_file) or {}
    try:
        given = record["before"]
        before = {name: one and Deployed.from_record(one, None) for name, one in given.items()}
    except (LookupError, TypeError, AttributeError):
        return None
    whole = all(bool(before[name]) == bool(given[name]) for name in given)
    return LastChange(str(record.get("run")), before) if whole else None
