"""The record of paused instances and cards. The launcher does the waiting."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from .._core import records
from .._model.pause_ends import lasting
from .layout import Layout

Ends = Mapping[str, float]  # by the wall clock, since a pause outlasts a reboot. Infinite for one without an end


@dataclass(frozen=True)
class Pauses:
    instances: Ends
    cards: Ends  # by UUID

    def end_of(self, name: str, cards: Iterable[str]) -> float | None:
        """Return when an instance's pause ends, or None if it is not paused."""
        return max(filter(None, (self.instances.get(name), *map(self.cards.get, cards))), default=None)

    def among(self, cards: Mapping[str, Iterable[str]]) -> dict[str, str]:
        """Return those of these instances that are paused, each with how long."""
        return {name: until(end) for name, uuids in cards.items() if (end := self.end_of(name, uuids))}

    def adding(self, instances: Collection[str], cards: Collection[str], end: float) -> Pauses:
        return Pauses({**self.instances, **dict.fromkeys(instances, end)}, {**self.cards, **dict.fromkeys(cards, end)})

    def without(self, instances: Collection[str], cards: Collection[str]) -> Pauses:
        return Pauses(
            {name: end for name, end in self.instances.items() if name not in instances},
            {uuid: end for uuid, end in self.cards.items() if uuid not in cards},
        )

    def store(self, layout: Layout) -> None:
        if not (self.instances or self.cards):
            layout.pause_file.unlink(missing_ok=True)
            return
        record = {
            kind: {key: None if math.isinf(end) else end for key, end in ends.items()}
            for kind, ends in vars(self).items()
        }
        layout.pause_file.parent.mkdir(parents=True, exist_ok=True)
        records.PAUSES.write(layout.pause_file, record)


def read_pauses(layout: Layout) -> Pauses:
    """Return the pauses that have not ended yet."""
    record = records.PAUSES.read(layout.pause_file) or {}
    return Pauses(lasting(record.get("instances")), lasting(record.get("cards")))


def paused_now(layout: Layout) -> dict[str, str]:
    """Return the stored instances that are paused, each with how long."""
    return read_pauses(layout).among({name: stored.launch.cards for name, stored in layout.read_all().items()})


def until(end: float) -> str:
    if math.isinf(end):
        return "until it is resumed"
    return f"until {datetime.fromtimestamp(end).astimezone():%Y-%m-%d %H:%M:%S %Z}"
