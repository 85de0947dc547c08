"""Which branches and kernel modules drive all of a host's cards, judged by their PCI IDs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._core.errors import FleetError
from .._core.versions import parse_pair
from .._cuda import rules
from .._gpu.devices import capability_of, is_newer_than_tables
from .._gpu.generations import GENERATIONS, Generation
from .._gpu.selection import label
from .._model.facts import Card

_FUTURE = Generation("newer than the tables", first_branch=max(rules.BRANCH_CUDA), flavour="open")
_WAY_OUT = "Move a card to another host, or add it to gpufleet_ignored_cards."


@dataclass(frozen=True)
class Needs:
    cards: Sequence[tuple[str, Generation]]

    @property
    def first_branch(self) -> int:
        return max(generation.first_branch for __, generation in self.cards)

    @property
    def last_branch(self) -> int | None:
        return min((generation.last_branch for __, generation in self.cards if generation.last_branch), default=None)

    @property
    def flavour(self) -> str | None:
        return next((generation.flavour for __, generation in self.cards if generation.flavour), None)

    def objection(self, branch: int | None, flavour: str | None) -> str | None:
        """Why this driver would leave a card dead. What is None is not judged."""
        for name, generation in self.cards:
            if branch and generation.last_branch and branch > generation.last_branch:
                return f"{name} is not supported after branch {generation.last_branch}"
            if branch and branch < generation.first_branch:
                return f"{name} is not supported before branch {generation.first_branch}"
            if flavour and generation.flavour not in (None, flavour):
                return f"{name} needs the {generation.flavour} kernel module"
        return None

    def reasons(self) -> list[str]:
        reasons = []
        for name, generation in self.cards:
            module = f"the {generation.flavour} module" if generation.flavour else "either module"
            first, last = generation.first_branch, generation.last_branch
            span = f", up to branch {last}" if last else f", from branch {first}" if first else ""
            reasons.append(f"{name} works with {module}{span}.")
        return reasons


def read_needs(cards: Sequence[Card]) -> Needs:
    known = [(f"{label(card)} [{generation.name}]", generation) for card in cards if (generation := _generation(card))]
    for old, older in known:
        for new, newer in known:
            if (older.flavour, newer.flavour) == ("proprietary", "open"):
                raise FleetError(
                    f"{old} needs NVIDIA's proprietary kernel module and {new} needs the open one, and a host can "
                    f"load only one. {_WAY_OUT}"
                )
            if older.last_branch and older.last_branch < newer.first_branch:
                raise FleetError(
                    f"{old} needs driver branch {older.last_branch} or older and {new} needs {newer.first_branch} "
                    f"or newer. {_WAY_OUT}"
                )
    return Needs(known)


def _generation(card: Card) -> Generation:
    capability = parse_pair(card.get("compute_capability")) or parse_pair(capability_of(card.get("device_id")))
    if capability in GENERATIONS:
        return GENERATIONS[capability]
    if (capability and capability > (10, 0)) or is_newer_than_tables(card.get("device_id")):
        return _FUTURE
    if capability or card.get("state") == "ok":
        return Generation("not in the tables")
    raise FleetError(
        f"No driver is known for {label(card)}: its device ID is not in the tables. Install its driver yourself, "
        "or add the card to gpufleet_ignored_cards."
    )
