"""Pick cards by UUID, PCI address or name. Never by index, which changes between boots and between tools."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Sequence

from .._core.errors import FleetError
from .._core.inputs import as_list
from .._model.facts import Card, Facts
from .pci import normalise_address

_DRIVER_FIXES = {
    "mismatch": "Reboot, so that the new kernel module is loaded.",
    "not_loaded": "Reboot; if that does not help, `make doctor` says why the module does not load.",
    "absent": "Run the nvidia_driver role, which `make up` does.",
}


_SIBLINGS = (["ti"], ["super"])


def label(card: Card) -> str:
    return f"{shown_name(card)} ({card['address']})" if card.get("address") else shown_name(card)


def shown_name(card: Card) -> str:
    """A card without a name is described by what its device ID tells. No selector matches such a description."""
    words = ("NVIDIA", card.get("architecture"), "card", card.get("device_id"))
    return str(card.get("name") or " ".join(filter(None, words)))


def matches(card: Card, selector: object, siblings: bool = False) -> bool:
    """An RTX 3060 Ti is no RTX 3060, unless `siblings` is set."""
    text = _unmangle(" ".join(str(selector).split()).lower())
    if address := normalise_address(text):
        return bool(card.get("address") == address)
    if text.startswith("gpu-"):
        return str(card.get("uuid")).lower() == text
    # Whole words, so that 'RTX 3060' fits 'NVIDIA GeForce RTX 3060' and 'P4' does not fit a P40.
    name = f" {card.get('name') or ''} ".lower()
    is_sibling = f" {text} ti " in name or f" {text} super " in name
    if text and fnmatch.fnmatchcase(name, f"* {text} *"):
        return siblings or not is_sibling
    # The same words, with their spaces left out or moved: RTX3060, rtx-3060ti. A hyphen ends a word: P100-PCIE-16GB.
    words, squeezed = name.replace("-", " ").split(), re.sub(r"[ _-]", "", text)
    return any(
        "".join(words[start:end]) == squeezed and (siblings or words[end : end + 1] not in _SIBLINGS)
        for end in range(len(words) + 1)
        for start in range(end)
    )


def named(cards: Sequence[Card], selector: object) -> list[Card]:
    """Return the cards that a selector names. A Ti or SUPER counts only where there is no plain model."""
    exact = [card for card in cards if matches(card, selector)]
    return exact or [card for card in cards if matches(card, selector, siblings=True)]


def read_selectors(value: object) -> list[str]:
    """Of a list, or of text with commas, which an INI file may leave in its brackets."""
    text = ",".join(re.sub(r"^\[(.*)\]$", r"\1", str(item).strip()) for item in as_list(value))
    return [selector for part in text.split(",") if (selector := part.strip(" '\""))]


def is_index(selector: object) -> bool:
    return str(selector).strip().isdigit() and int(str(selector)) < 100


def pick(cards: Sequence[Card], selectors: Sequence[object], where: str) -> list[Card]:
    """The cards that the selectors name, in the selectors' order."""
    picked: list[Card] = []
    for selector in selectors:
        if is_index(selector):
            raise FleetError(f"{where}: {selector} is an index, which can change at a reboot. {choices(cards)}")
        if not (found := named(cards, selector)):
            raise FleetError(f"{where}: no usable card matches '{_unmangle(str(selector))}'. {choices(cards)}")
        picked += [card for card in found if card not in picked]
    return picked


def choices(cards: Sequence[Card]) -> str:
    if not cards:
        return "This host has no usable NVIDIA card; write `cards: all` or `cards: none` to use the CPU."
    listing = "; ".join(f"{label(card)} {card.get('uuid') or ''}".strip() for card in cards)
    return f"Give the UUID, PCI address or name of one of: {listing}."


def own_cards(gpu: Facts, ignored: object = None) -> list[Card]:
    """The cards that this host is meant to compute on."""
    return not_ignored([card for card in gpu.get("cards") or [] if card.get("state") != "passthrough"], ignored)


def not_ignored(cards: Sequence[Card], ignored: object) -> list[Card]:
    # An entry that fits no card is fine, since one list may serve a whole group of hosts.
    skipped = read_selectors(ignored)
    if index := next(filter(is_index, skipped), None):
        raise FleetError(f"gpufleet_ignored_cards: {index} is an index, which can change at a reboot. {choices(cards)}")
    return [card for card in cards if not any(matches(card, selector) for selector in skipped)]


def unused_jetson(gpu: Facts, ignored: object = None) -> str | None:
    """The board's name, if the host's only GPU is a Jetson's own and the owner has not chosen to go without it."""
    name = (gpu.get("host") or {}).get("jetson")
    if not name or gpu.get("cards") or not not_ignored([{"name": name}], ignored):
        return None
    return str(name)


def _unmangle(selector: str) -> str:
    """Undo YAML's base-60 reading of an unquoted PCI address: 1260.0 was typed as 21:00.0."""
    number = re.fullmatch(r"([0-9]{1,4})\.([0-7])", selector)
    return f"{int(number[1]) // 60:02d}:{int(number[1]) % 60:02d}.{number[2]}" if number else selector


def require_working(gpu: Facts, ignored: object = None) -> list[Card]:
    """This host's own cards, provided that the driver runs every one of them."""
    cards = own_cards(gpu, ignored)
    for card in cards:
        if card.get("state") == "lost":
            fix = "Run `make doctor`, which tells cooling, power and link faults apart, then power the host off and on."
        elif card.get("state") == "no_driver":
            fix = _DRIVER_FIXES.get((gpu.get("driver") or {}).get("state", ""), "`make doctor` says why.")
        else:
            continue
        raise FleetError(
            f"{label(card)} has no working driver: {card.get('reason') or card['state']}. {fix} "
            f'To go on without this card, add "{card.get("address")}" to gpufleet_ignored_cards.'
        )
    return cards
