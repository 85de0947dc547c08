"""On which cards a model fits, and with how long a context. No I/O."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict


class Fit(TypedDict):
    cards: list[str]  # their names; none for the CPU
    context: int
    mib: int  # on the cards together
    host_mib: int  # of a mixture whose experts stay in the host's memory, or of a model on the CPU


@dataclass(frozen=True)
class Demand:
    """Of one quantisation, in MiB."""

    on_one_card: Mapping[int, int]  # by context
    each_further_card: int
    in_ram: int = 0


def contexts_up_to(longest: int, shortest: int) -> list[int]:
    return [*itertools.takewhile(lambda tokens: tokens < longest, (shortest << n for n in itertools.count())), longest]


def fit_on(demand: Demand, cards: Sequence[tuple[str, int]]) -> Fit | None:
    """The longest context on all these cards together."""
    needed = {tokens: mib + demand.each_further_card * (len(cards) - 1) for tokens, mib in demand.on_one_card.items()}
    if context := max((tokens for tokens, mib in needed.items() if mib <= sum(size for __, size in cards)), default=0):
        return Fit(cards=[name for name, __ in cards], context=context, mib=needed[context], host_mib=demand.in_ram)
    return None


def fits(demand: Demand, cards: Sequence[tuple[str, int]]) -> Iterator[Fit]:
    """Each kind of card that holds it alone, and then sets of more cards, for as long as they give a longer context."""
    largest_first, best = sorted(cards, key=lambda card: -card[1]), 0
    alone = [[card] for card in dict.fromkeys(largest_first)]
    for chosen in [*alone, *(largest_first[:count] for count in range(2, len(cards) + 1))]:
        if fit := fit_on(demand, chosen):
            if len(chosen) == 1 or fit["context"] > best:
                yield fit
            best = max(best, fit["context"])


def shown_cards(fit: Fit) -> str:
    counts = Counter(name.removeprefix("NVIDIA ").removeprefix("GeForce ") for name in fit["cards"])
    return " + ".join(f"{count} x {name}" if count > 1 else name for name, count in counts.items()) or "the CPU"


def shown_context(tokens: int) -> str:
    return str(tokens) if tokens % 1024 else f"{tokens // 1024}k"
