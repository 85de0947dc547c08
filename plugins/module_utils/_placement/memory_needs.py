"""Warn, before anything is stopped, when instances will not fit their cards together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .._core.errors import FleetError
from .._deployed.record import Deployed
from .._gpu.selection import label
from .._llama.memory import FURTHER_CARD_MIB, HOST, PROCESS_MIB, estimate, needs, together
from .._llama.options import Options, of_model, shares
from .._model.facts import Card
from .._model.remote import RemoteCard
from .._model.server import Server
from .._models.spec import parts_of
from .._remote.network import link_mbit, load_seconds, slow_network


def _shares(options: Options, memories: Sequence[int]) -> list[float]:
    """Return each device's share of a model. llama.cpp goes by their free memory, unless it is told otherwise."""
    return shares(options, len(memories)) or [memory / (sum(memories) or 1) for memory in memories]


def _memories(remote: Sequence[RemoteCard], own: Sequence[str], cards: Sequence[Card]) -> list[int]:
    sizes = {card.get("uuid"): card.get("memory_mib") or 0 for card in cards}
    return [*(card.memory_mib for card in remote), *(sizes.get(uuid, 0) for uuid in own)]


def needs_of(member: Deployed, cards: Sequence[Card], user: str, alone: bool) -> dict[str, int] | None:
    """Estimate the MiB on each card and worker. No worker is asked, since one that is in use would not answer."""
    load = member.load
    if not member.remote:
        return needs(load, user, alone)
    if load.options.get("n-gpu-layers", "all") != "all":
        return None
    whole = {name: value for name, value in load.options.items() if name != "tensor-split"}
    try:
        found = estimate(replace(load, cards=load.cards[:1], options=whole), user, alone)
    except FleetError:
        return None
    total = found[load.cards[0]] - PROCESS_MIB if load.cards else found[HOST]
    parts = _shares(load.options, _memories(member.remote, load.cards, cards))
    devices = [*(card.name for card in member.remote), *load.cards]
    return {device: round(total * part) + FURTHER_CARD_MIB for device, part in zip(devices, parts)}


def network_warning(server: Server, cards: Sequence[Card]) -> Iterator[str]:
    files, remote = [Path(part) for part in parts_of(server.model.paths["model"])], server.remote_cards
    memories = _memories(remote, server.cards, cards)
    is_there = all(map(Path.exists, files))
    size = sum(file.stat().st_size for file in files) if is_there else sum(memories) << 20
    parts = [(size * part, card.link_mbit) for part, card in zip(_shares(of_model(server.model), memories), remote)]
    if slow := slow_network(parts, own := link_mbit()):
        fix = " Raise its start_timeout." * (load_seconds(parts, own) > 0.8 * server.start_timeout)
        yield f"For '{server.name}', {'' if is_there else 'up to '}{slow}.{fix}"


def fit_warnings(instances: Mapping[str, Deployed], cards: Sequence[Card], user: str) -> list[str]:
    """Warn of each card that seems too small. An estimate never stops a run, since the start has the last word."""
    taken = [uuid for one in instances.values() for uuid in [*one.launch.cards] * one.max_loaded]
    alone = {name: all(taken.count(uuid) == 1 for uuid in one.launch.cards) for name, one in instances.items()}
    loads = {name: [member.load for member in one.members.values()] for name, one in instances.items()}
    needed = {
        name: together(
            [needs_of(member, cards, user, alone[name]) or {} for member in one.members.values()], one.max_loaded
        )
        for name, one in instances.items()
    }
    warnings = [
        f"{card} has {card.memory_mib:,} MiB, and its part of '{name}' will not fit: by llama.cpp's estimate it "
        f"needs {needed[name][card.name]:,}. Lower context, lend more cards, or change options.tensor-split."
        for name, one in instances.items()
        for card in one.remote
        if needed[name].get(card.name, 0) > card.memory_mib
    ]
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
