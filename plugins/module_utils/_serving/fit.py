"""Warn, before anything is stopped, when instances will not fit their cards together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._gpu.selection import label
from .._llama.memory import needs, together
from .._model.facts import Card
from .deployed import Deployed


def fit_warnings(instances: Mapping[str, Deployed], cards: Sequence[Card], user: str) -> list[str]:
    """An estimate, so it never stops a run. The start itself has the last word."""
    taken = [uuid for one in instances.values() for uuid in [*one.launch.cards] * one.max_loaded]
    alone = {name: all(taken.count(uuid) == 1 for uuid in one.launch.cards) for name, one in instances.items()}
    loads = {name: [member.load for member in one.members.values()] for name, one in instances.items()}
    needed = {
        name: together([needs(load, user, alone[name]) or {} for load in loads[name]], one.max_loaded)
        for name, one in instances.items()
    }
    warnings = []
    for card in cards:
        uuid, memory = card.get("uuid") or "", card.get("memory_mib")
        parts = {name: mib[uuid] for name, mib in needed.items() if uuid in mib}
        if not memory or sum(parts.values()) <= memory:
            continue
        fix = "Lower context, quantise the cache with options.cache-type-k, or change cards or max_loaded."
        unsized = {name for name in parts for load in loads[name] if "ctx-size" not in load.options}
        if greedy := [name for name in parts if not alone[name] and name in unsized]:
            fix = f"Set context for {', '.join(greedy)}: without one, the first to start takes all that it can."
        listed = ", ".join(f"'{name}' {mib:,}" for name, mib in parts.items())
        warnings.append(
            f"{label(card)} has {card['memory_mib']:,} MiB, and its instances will not fit: by llama.cpp's estimate "
            f"they need {sum(parts.values()):,} ({listed}). {fix}"
        )
    return warnings
