"""Choose among what the hosts offer, and make the inventory's entry of that. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._core.errors import FleetError
from ...module_utils._core.sizes import shown_size
from ...module_utils._llama.capacity import shown_cards, shown_context
from ...module_utils._operate.failed_addition import Earlier
from ...module_utils._placement.best_fit import Grade, ShelfChoice, grade, rank
from .request import AddRequest

_WHY = {
    Grade.WHOLE: "That has the most bits, up to eight, that fit on the fewest cards with a long context.",
    Grade.SHORTER: "No cards hold it with a context of 32k, unless it had under four bits.",
    Grade.EXPERTS_IN_RAM: "No cards hold it whole, so some of its experts stay in the host's memory.",
    Grade.SQUEEZED: "No cards hold it with four bits and a context of 8k, so expect less of it.",
    Grade.CPU: "No card can take it, and a CPU is fastest with about four bits.",
}
_WHY_NAMED = {
    **_WHY,
    Grade.WHOLE: "Those are the fewest cards that hold it with a long context.",
    Grade.SHORTER: "No cards hold it with a longer context.",
    Grade.CPU: "No card can take it.",
}


@dataclass(frozen=True)
class HostRoom:
    """What one host offers."""

    choices: Sequence[ShelfChoice]
    contexts: Mapping[str, int | None]  # of the shelves that it has
    new_shelf: Mapping[str, object]  # the settings of one that it may get
    earlier: Earlier


@dataclass
class NewEntry:
    host: str
    shelf: str
    key: str
    model: str
    # The keys below llama_server_instances, and what they get. Empty if the inventory has the model already.
    path: Sequence[str] = ()
    value: object = None
    reasons: list[str] = field(default_factory=list)
    answer: str = ""
    failure: str = ""


def choose(request: AddRequest, rooms: Mapping[str, HostRoom | str]) -> NewEntry:
    """Return the best place. A host that offers none has its reason in `rooms`."""
    offers = {host: room for host, room in rooms.items() if isinstance(room, HostRoom)}
    refusals = [f"Not on {host}: {why}" for host, why in rooms.items() if isinstance(why, str)]
    if not offers:
        raise FleetError("\n".join([f"gpufleet_add: no host can serve {request.model}.", *refusals]))

    def order(offer: tuple[str, ShelfChoice]) -> tuple[int, ...]:
        shelves, choice = offers[offer[0]].contexts, offer[1]
        is_new = choice["shelf"] not in shelves
        # A host gets a second shelf only if that serves the model better.
        return grade(choice), is_new and bool(shelves), *rank(choice), is_new

    host, best = min(((host, choice) for host, room in offers.items() for choice in room.choices), key=order)
    room, shelf = offers[host], best["shelf"]
    entry = _entry(request, best, room.contexts.get(shelf))
    reasons = [*_reasons(request, host, best, room), *refusals]
    if shelf in room.contexts:
        return NewEntry(host, shelf, request.key, best["model"], [shelf, "models", request.key], entry, reasons)
    value = {**room.new_shelf, "models": {request.key: entry}}
    return NewEntry(host, shelf, request.key, best["model"], [shelf], value, reasons)


def _entry(request: AddRequest, choice: ShelfChoice, shelf_context: int | None) -> dict[str, object]:
    context, entry = choice["fit"]["context"], dict[str, object](model=choice["model"])
    if request.name != request.key:
        entry["alias"] = request.name
    if not _leaves_context(choice, shelf_context):
        entry["context"] = context if context % 1024 else shown_context(context)
    return {**entry, "options": choice["options"]} if choice["options"] else entry


def _leaves_context(choice: ShelfChoice, shelf_context: int | None) -> bool:
    """Say whether the shelf's own context will do, or the run chooses one with the experts' place."""
    return shelf_context <= choice["fit"]["context"] if shelf_context else choice["has_experts_in_ram"]


def _reasons(request: AddRequest, host: str, best: ShelfChoice, room: HostRoom) -> Iterator[str]:
    context = f", with a context of {shown_context(best['fit']['context'])}"
    yield (
        f"{request.name} goes to {host}, on {shown_cards(best['fit'])}: {best['label']} ({shown_size(best['size'])})"
        f"{'' if _leaves_context(best, room.contexts.get(best['shelf'])) else context}."
    )
    yield (_WHY_NAMED if best["model"] == request.model else _WHY)[grade(best)]
