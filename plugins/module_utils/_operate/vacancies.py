"""Find each way in which a new model fits on this host's shelves. Changes nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from .._core.errors import FleetError
from .._deployed.configure import read_flags
from .._deployed.layout import Layout
from .._deployed.pauses import read_pauses
from .._gpu.smi import read_cards
from .._llama.memory import SMALLEST_CONTEXT, together
from .._llama.options import POOLED
from .._model.facts import Card
from .._model.model import Model
from .._models.hub import Hub
from .._models.names import read_name
from .._placement.best_fit import FAIR_CONTEXT, GOOD_CONTEXT, LONGEST_CONTEXT, ShelfChoice, pinned_name, worth_trying
from .._placement.held_memory import held_memory
from .._placement.memory_needs import needs_of
from .._placement.quantisations import Fitting, Weights, weights_of
from .._placement.surroundings import PINNABLE_SHARE, lacking_for

_WHERE = "gpufleet_add"


@dataclass(frozen=True)
class Vacancies:
    binary: Path
    layout: Layout
    cards: Sequence[Card]
    shelves: Mapping[str, Sequence[str]]  # each with the UUIDs of the cards that it may use
    user: str = "nobody"  # the service may have none yet

    def for_model(self, text: str, hub: Hub) -> list[ShelfChoice]:
        """Return each way in which the model fits on a shelf, beside the other instances and programs."""
        fittings = dict(self._fittings())
        if not fittings:
            raise FleetError("its shelf or its cards are paused. Run `make resume`.")
        choices, why = [], "it does not fit beside the other instances. `make fit` says what it needs."
        for weights in weights_of(text, _WHERE, hub, worth_trying):
            known = _described(text, weights)
            longest = FAIR_CONTEXT if known["options"] else LONGEST_CONTEXT
            for shelf, fitting in fittings.items():
                found = fitting.judge(weights)
                why = found["unknown"] or why
                choices += [
                    ShelfChoice(
                        **known,
                        shelf=shelf,
                        fit={**fit, "context": min(fit["context"], longest)},
                        has_experts_in_ram=bool(found["spill"]),
                    )
                    for fit in found["fits"]
                ]
        if not choices:
            raise FleetError(why)
        return choices

    def _fittings(self) -> Iterator[tuple[str, Fitting]]:
        stored, pauses = self.layout.read_all(), read_pauses(self.layout)
        serving = {uuid for one in stored.values() for uuid in one.launch.cards}
        held = held_memory(read_cards(30) if self.cards else [], self.layout.is_ours, serving, {})
        needed = {
            name: together([needs_of(one, self.cards, self.user, False) or {} for one in other.members.values()], 1)
            for name, other in stored.items()
            if other.launch.cards and self.shelves.keys() - {name}
        }
        lacking = lacking_for(Model("", {}), read_flags(self.binary, self.user)) if self.cards else []
        for shelf, uuids in self.shelves.items():
            if pauses.end_of(shelf, stored[shelf].launch.cards if shelf in stored else uuids):
                continue
            taken = sum((Counter(mib) for name, mib in needed.items() if name != shelf), Counter(held))
            left: list[Card] = [
                {**card, "memory_mib": (card["memory_mib"] or 0) - taken[str(card["uuid"])]}
                for card in self.cards
                if card["uuid"] in uuids
            ]
            longest = LONGEST_CONTEXT if left else GOOD_CONTEXT
            yield shelf, Fitting(self.binary, left, self.user, (), lacking, longest, PINNABLE_SHARE)


class _Described(TypedDict):
    model: str
    label: str
    size: int
    trained_context: int
    options: dict[str, object]


def _described(text: str, weights: Weights) -> _Described:
    header, variant = weights.header, weights.variant
    if header.architecture == "clip":
        raise FleetError(f"{text} is a projector. Add its model, and then give that entry the key mmproj.")
    return _Described(
        model=text if text.startswith(("/", "~")) else pinned_name(text, read_name(text, _WHERE), variant),
        label=variant.label,
        size=variant.size,
        trained_context=header.number("context_length") or SMALLEST_CONTEXT,
        options=POOLED.get(header.number("pooling_type"), {}),
    )
