"""What the next run does to one host."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypedDict

from .._model.change import Change, as_dicts


class HostJson(TypedDict):
    changes: list[dict[str, object]]
    waits: list[str]
    notes: list[str]
    error: str | None


@dataclass
class HostPlan:
    changes: list[Change] = field(default_factory=list)  # in the run's order
    waits: list[str] = field(default_factory=list)  # what is left when the run has ended
    notes: list[str] = field(default_factory=list)
    error: str | None = None  # what the run stops at

    def add(self, changes: Iterable[Change]) -> None:
        """A build host does a thing once, however many hosts ask for it."""
        for change in changes:
            if change not in self.changes:
                self.changes.append(change)

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.waits or self.notes or self.error)

    def as_json(self) -> HostJson:
        changes = as_dicts(self.changes)
        return {"changes": changes, "waits": self.waits, "notes": self.notes, "error": self.error}
