"""Warn, before anything is stopped, when instances will not fit their cards together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._gpu.selection import label
from .._llama.memory import Load, needs
from .._model.facts import Card


def fit_warnings(loads: Mapping[str, Load], cards: Sequence[Card], user: str) -> list[str]:
    """An estimate, so it never stops a run. The start itself has the last word."""
    taken = [uuid for load in loads.values() for uuid in load.cards]
    alone = {name: all(taken.count(uuid) == 1 for uuid in load.cards) for name, load in loads.items()}
    needed = {name: needs(load, user, alone[name]) or {} for name, load in loads.items()}
    warnings = []
    for card in cards:
        uuid, memory = card.get("uuid") or "", card.get("memory_mib")
        parts = {name: mib[uuid] for name, mib in needed.items() if uuid in mib}
        if not memory or sum(parts.values()) <= memory:
            continue
        fix = "Lower context, quantise the cache with options.cache-type-k, or change cards."
        if greedy := [name for name in parts if not alone[name] and "ctx-size" not in loads[name].options]:
            fix = f"Set context for {', '.join(greedy)}: without one, the first to start takes all that it can."
        listed = ", ".join(f"'{name}' {mib:,}" for name, mib in parts.items())
        warnings.append(
            f"{label(card)} has {card['memory_mib']:,} MiB, and its instances will not fit: by llama.cpp's estimate "
            f"they need {sum(parts.values()):,} ({listed}). {fix}"
        )
    return warnings
