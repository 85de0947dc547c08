"""Share the host's memory among the servers' prompt caches. Left to itself, each process takes up to 8 GiB."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._deployed.record import Deployed
from .._llama.options import PINNING, PLACING, generates, of_model
from .._model.facts import Card
from .._model.model import Model
from .._model.server import MOST_LOADED, Server
from .._models.spec import parts_of

FLAG, _SPELLINGS, DEFAULT_MIB = "cache-ram", ("cache-ram", "cram"), 8192
_STEP_MIB = 256


@dataclass(frozen=True)
class Claim:
    processes: int  # that have a cache whose size is ours to choose
    stored_mib: int | None = None  # of each, as it runs now
    most_mib: int = DEFAULT_MIB


def share(budget_mib: int, claims: Mapping[str, Claim]) -> dict[str, int]:
    """Give each instance a size for each of its processes. One keeps what it has where it can, to spare a restart."""
    total = sum(claim.processes for claim in claims.values())
    # As if there were one more, so that the next instance finds room.
    fair = {name: min(_rounded(budget_mib / (total + 1)), claim.most_mib) for name, claim in claims.items()}
    kept = {
        name: claim.stored_mib
        for name, claim in claims.items()
        if claim.stored_mib is not None and fair[name] / 2 <= claim.stored_mib <= claim.most_mib
    }
    left = budget_mib - sum(mib * claims[name].processes for name, mib in kept.items())
    each = _rounded(left / (total - sum(claims[name].processes for name in kept) or 1))
    sizes = {name: kept.get(name, min(fair[name], each)) for name in claims}
    return sizes if left >= 0 and all(fair[name] / 2 <= mib for name, mib in sizes.items()) else fair


def _rounded(mib: float) -> int:
    return min(max(int(mib // _STEP_MIB) * _STEP_MIB, 0), DEFAULT_MIB)


def plan_caches(
    servers: Sequence[Server], stored: Mapping[str, Deployed], cards: Sequence[Card], ram_mib: int
) -> tuple[dict[str, int], list[str]]:
    """Return the size for each instance that leaves it to us, and a warning if the owner's own sizes are too large."""
    given, claims, pinned = list[int](), {}, 0
    for server in servers:
        loaded = (server.shelf.max_loaded or MOST_LOADED) if server.shelf else 1
        # llama-server takes a negative size for no limit.
        sizes = (ram_mib if mib < 0 else mib for one in server.members if (mib := _given_mib(one.model)))
        given += sorted(sizes)[-loaded:]
        pinned += max(_pinned_mib(one, cards) for one in server.members)
        if ours := [one for one in server.members if _is_ours(one)]:
            # Neither figure may grow with a shelf's next model, or the others would all be loaded anew.
            processes, largest = loaded, sorted(_weights_in_ram(one, cards) for one in server.members)[-loaded:]
            fills_half = server.shelf and not server.shelf.max_loaded and largest[-1]
            weights = max(ram_mib // 2, largest[-1]) if fills_half else sum(largest)
            most = max(_rounded((ram_mib - weights) / 2 / processes), _STEP_MIB)
            claims[server.name] = Claim(processes, _stored_mib(stored.get(server.name), ours), most)
    warning = (
        f"The instances' options.{FLAG} add up to {sum(given):,} of this host's {ram_mib:,} MiB, which leaves too "
        "little for the rest. The kernel kills a server when the memory is full. Lower them, or leave them out."
    )
    # The other half is for the processes themselves, their checkpoints, and the rest of the host.
    budget = (ram_mib - pinned) // 2 - sum(given)
    is_too_much = sum(given) >= ram_mib or (bool(claims) and budget < _STEP_MIB and bool(given))
    return share(max(budget, 0), claims), [warning] * is_too_much


def with_cache(server: Server, mib: int) -> Server:
    def model_for(member: Server) -> Model:
        model = member.model
        return replace(model, options={**model.options, FLAG: mib}) if _is_ours(member) else model

    return server if mib == DEFAULT_MIB else server.with_models(model_for)


def _size_in(deployed: Deployed) -> int:
    argv = deployed.launch.argv
    value = next((value for flag, value in zip(argv, argv[1:]) if flag.lstrip("-") in _SPELLINGS), "")
    return int(value) if value.isdigit() else DEFAULT_MIB


def _is_ours(member: Server) -> bool:
    """Say whether we size its cache. Only a model that generates has one, and remote cards turn it off."""
    return generates(member.model) and not member.lenders and not set(_SPELLINGS) & set(member.model.options)


def _given_mib(model: Model) -> int | None:
    values = (str(model.options[name]).strip() for name in _SPELLINGS if name in model.options)
    return next((int(value) for value in values if re.fullmatch(r"-?[0-9]+", value)), None)


def _stored_mib(stored: Deployed | None, ours: Sequence[Server]) -> int | None:
    members = stored.members if stored else {}
    return min((_size_in(members[one.shelved]) for one in ours if one.shelved in members), default=None)


def _pinned_mib(member: Server, cards: Sequence[Card]) -> int:
    """Return the MiB of its experts that the kernel cannot take back for a cache."""
    options = of_model(member.model)
    return (
        _weights_in_ram(member, cards) if options.get("load-mode") in PINNING and options.keys() & set(PLACING) else 0
    )


def _weights_in_ram(member: Server, cards: Sequence[Card]) -> int:
    files = [Path(part) for file in member.files for part in parts_of(file.path)]
    size = sum(file.stat().st_size for file in files if file.is_file()) >> 20
    options = of_model(member.model)
    if "cpu-moe" in options or options.get("n-gpu-layers") == "0":
        return size
    own = sum(card.get("memory_mib") or 0 for card in cards if card.get("uuid") in member.cards)
    return max(size - own - sum(card.memory_mib for card in member.remote_cards), 0)
