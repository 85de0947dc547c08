"""Inventory group names from a host's facts. A host is in a group if any of its cards is."""

from __future__ import annotations

from .._model.facts import Facts
from .selection import own_cards


def group_names(gpu: Facts, ignored_cards: object = None) -> list[str]:
    cards = own_cards(gpu, ignored_cards)
    names = {"gpu_nvidia" if cards else "gpu_none"}
    for card in cards:
        link = (card.get("link") or {}).get("state") or "unknown"
        names |= {
            f"gpu_architecture_{str(card.get('architecture') or 'unknown').lower()}",
            f"gpu_sm_{str(card.get('compute_capability') or 'unknown').replace('.', '')}",
            f"gpu_unlock_{(card.get('unlock') or {}).get('state') or 'unknown'}",
            f"gpu_link_{link}",
        }
        # A healthy link flips between these two with the load, so plays need a name that holds still.
        names |= {"gpu_link_healthy"} if link in ("full", "idle") else set()
    return sorted(names)
