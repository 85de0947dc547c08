"""The figures of a card that change while it works."""

from __future__ import annotations

from .._gpu.selection import shown_name
from .._model.facts import Card
from .._model.governor_facts import Cooling
from .status_types import CardStatus

_IN_THE_FACTS = {
    "uuid": "uuid",
    "memory_used_mib": "activity.memory_used_mib",
    "memory_mib": "memory_mib",
    "watts": "thermal.power_watts",
    "limit_watts": "thermal.power_limit_watts",
    "celsius": "thermal.celsius",
    "limit_celsius": "thermal.limit_celsius",
}


def card_status(card: Card, cooling: Cooling | None) -> CardStatus:
    joules = (cooling["cards"] if cooling else {}).get(card["uuid"] or "", {}).get("joules")
    thermal, unknown = card["thermal"], card["unknown"]
    return CardStatus(
        name=shown_name(card),
        address=card["address"],
        uuid=card["uuid"],
        state=card["state"],
        memory_used_mib=card["activity"]["memory_used_mib"],
        memory_mib=card["memory_mib"],
        watts=thermal["power_watts"],
        limit_watts=thermal["power_limit_watts"],
        joules=None if joules is None else round(joules),
        celsius=thermal["celsius"],
        limit_celsius=thermal["limit_celsius"],
        unknown={key: unknown[fact] for key, fact in _IN_THE_FACTS.items() if fact in unknown}
        | ({"joules": "no running governor has measured it"} if joules is None else {}),
    )
