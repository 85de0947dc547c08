"""Pack instances into the memory that is left on a host's cards. No I/O."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .._model.facts import Card

# For the driver itself, and for the estimate's error.
_RESERVED_MIB = 300


@dataclass(frozen=True)
class Placement:
    cards: Sequence[str]
    shares: Sequence[int] = ()  # for tensor-split, where llama.cpp's own choice would not hold


# MiB by card: at the instance's own context, or with True at the least that it would shrink to.
Need = Callable[[Placement, bool], Mapping[str, int]]


def usable_mib(card: Card) -> int:
    return (card.get("memory_mib") or 0) - _RESERVED_MIB


@dataclass
class Room:
    """The memory that is left on each card."""

    cards: Mapping[str, Card]
    taken: dict[str, int]

    def free(self, uuid: str) -> int:
        return usable_mib(self.cards[uuid]) - self.taken.get(uuid, 0)

    def take(self, needed: Mapping[str, int]) -> None:
        for uuid, mib in needed.items():
            self.taken[uuid] = self.taken.get(uuid, 0) + mib

    def place(self, need: Need, allowed: Sequence[str], present: Placement | None, stays: bool) -> Placement | None:
        """Claim the fewest cards that do. Among those, prefer the present ones, the best link, and the smallest."""

        def rank(uuids: Sequence[str]) -> tuple[int, bool, float, int]:
            link = min((self.cards[uuid].get("link") or {}).get("usable_gb_per_s") or 0 for uuid in uuids)
            return len(uuids), not present or set(uuids) != set(present.cards), -link, sum(map(self.free, uuids))

        if present and stays and self._claim(need, present):
            return present
        open_cards = [uuid for uuid in allowed if self.free(uuid) > 0]
        # An estimate takes a second or more, so sets that are too small even for that of one card are skipped.
        least = sum(need(Placement(allowed[:1]), True).values())
        sets = [uuids for size in range(len(open_cards)) for uuids in itertools.combinations(open_cards, size + 1)]
        for uuids in sorted((uuids for uuids in sets if sum(map(self.free, uuids)) >= least), key=rank):
            if self._claim(
                need, placement := Placement(list(uuids), [*map(self.free, uuids)] if len(uuids) > 1 else ())
            ):
                return placement
        return None

    def _claim(self, need: Need, placement: Placement) -> bool:
        def fits(needed: Mapping[str, int]) -> bool:
            return all(mib <= self.free(uuid) for uuid, mib in needed.items())

        if fits(needed := need(placement, False)):
            self.take(needed)
            return True
        # With no context set, it takes all that it finds, and so can have no neighbour.
        if not any(map(self.taken.get, placement.cards)) and fits(need(placement, True)):
            self.take({uuid: self.free(uuid) for uuid in placement.cards})
            return True
        return False
