"""The governor's levels, and when a card is too hot to serve. The governor's program holds a copy of this file."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping

from .._model.governor_facts import GovernedCard, GovernorState

LEVELS = ("normal", "fans", "power", "drain", "stop")
# A state that is older than this is not a running governor's.
_FRESH_SECONDS = 20


def is_running(state: GovernorState) -> bool:
    return bool(state.get("running")) and time.monotonic() - state["monotonic"] < _FRESH_SECONDS


def too_hot_to_serve(card: GovernedCard | None) -> bool:
    """Also true of a card whose temperature cannot be read. False of one that the governor does not report on."""
    return card is not None and LEVELS.index(card["level"]) >= LEVELS.index("drain")


def effect_on_server(cards: Mapping[str, GovernedCard], uuids: Iterable[str]) -> str | None:
    """What heat makes of a server on these cards: `stopped`, `draining`, or None if it may serve."""
    levels = {cards[uuid]["level"] for uuid in uuids if too_hot_to_serve(cards.get(uuid))}
    return "stopped" if "stop" in levels else "draining" if levels else None
