"""Turn a command's choice of cards, which counts them in CUDA's order, into an instance's. No I/O."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._core.inputs import as_list
from .._core.versions import parse_pair
from .._model.facts import Card
from .found import Found

_BY_POSITION = ("tensor-split", "main-gpu")


def take_cards(found: Found, cards: Sequence[Card]) -> list[str] | str | None:
    """Take the choice out of the command, and return the value of `cards`. None stands for all."""
    listed, order = (found.environment.pop(f"CUDA_{name}", None) for name in ("VISIBLE_DEVICES", "DEVICE_ORDER"))
    devices = found.flags.pop("device", None)
    if devices == "none" or listed in ("", "-1"):
        return "none"
    is_counted = found.flags.keys() & set(_BY_POSITION) or any(map(_cards_named_in, found.flags.values()))
    if listed is None and devices is None and not (is_counted and len(cards) > 1):
        return None
    ordered = sorted(cards, key=lambda card: card["address"])
    if order != "PCI_BUS_ID":
        ordered.sort(key=_speed, reverse=True)
    visible = ordered if listed is None else _picked(ordered, listed.split(","))
    chosen = visible if devices is None else _picked(visible, str(devices).replace("CUDA", "").split(","))
    if not chosen:
        found.notes.append("it chooses a card that this host does not have, so the instance gets all of them.")
        return None
    is_by_uuid = listed is not None and listed.startswith("GPU-")
    if order != "PCI_BUS_ID" and not is_by_uuid and len({card.get("name") for card in cards}) > 1:
        found.notes.append("CUDA counts unlike cards from the fastest, which is taken to be the newest. Check cards.")
    _renumber(found, visible, chosen)
    return [card["address"] for card in chosen]


def _speed(card: Card) -> tuple[tuple[int, ...], int]:
    return parse_pair(card.get("compute_capability")) or (), card.get("memory_mib") or 0


def _picked(cards: Sequence[Card], names: Sequence[str]) -> list[Card]:
    """Return the cards of these numbers or UUIDs, or none if one of them is missing."""
    picked = []
    for name in map(str.strip, names):
        fitting = [one for place, one in enumerate(cards) if name == str(place) or _has_uuid(one, name)]
        if not fitting:
            return []
        picked += fitting[:1]
    return picked


def _has_uuid(card: Card, start: str) -> bool:
    return start.startswith("GPU-") and str(card.get("uuid")).startswith(start)


def _cards_named_in(value: object) -> list[str]:
    return [number for item in as_list(value) for number in re.findall(r"(?:^|[=,])CUDA([0-9]+)\b", str(item))]


def _renumber(found: Found, visible: Sequence[Card], chosen: Sequence[Card]) -> None:
    """An instance sees only its own cards, so CUDA1 in a flag may become CUDA0."""
    places = {str(place): chosen.index(card) for place, card in enumerate(visible) if card in chosen}
    for name, value in list(found.flags.items()):
        if not (numbers := _cards_named_in(value)):
            continue
        if set(numbers) <= places.keys():
            text = ",".join(map(str, as_list(value)))
            found.flags[name] = re.sub(r"(?<![^=,])CUDA([0-9]+)\b", lambda card: f"CUDA{places[card[1]]}", text)
        else:
            del found.flags[name]
            found.notes.append(f"{name} names a card that the model is not on, and an instance sees only its own.")
