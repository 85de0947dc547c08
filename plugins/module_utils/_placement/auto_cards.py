"""Give the instances with `cards: auto` their cards, by llama.cpp's estimates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .._core.errors import FleetError
from .._deployed.record import Deployed
from .._gpu.selection import label
from .._llama.layers import DERIVED
from .._llama.memory import HOST, Load, estimate, needs, together
from .._llama.options import PLACING
from .._model.facts import Card
from .._model.server import Server
from .._models.spec import parts_of
from .deriving import least_options
from .memory_needs import needs_of
from .packing import Need, Placement, Room
from .surroundings import link_of

# What would be stored for a server. None while its build is still to come.
Configure = Callable[[Server], "Deployed | None"]


def placed(server: Server, placement: Placement) -> Server:
    split = {"tensor-split": ",".join(map(str, placement.shares))} if placement.shares else {}
    return server.on(placement.cards).with_models(
        lambda one: replace(one.model, options={**one.model.options, **split})
    )


def present_placement(server: Server, stored: Deployed | None) -> Placement | None:
    if not (server.is_auto and stored and stored.launch.cards and set(stored.launch.cards) <= set(server.cards)):
        return None
    split = next(iter(stored.members.values())).given_load.options.get("tensor-split", "").split(",")
    fitting = len(split) == len(stored.launch.cards) > 1 and all(map(str.isdigit, split))
    return Placement(stored.launch.cards, [*map(int, split)] if fitting else ())


def as_stored(server: Server, stored: Mapping[str, Deployed]) -> Server:
    placement = present_placement(server, stored.get(server.name))
    return placed(server, placement) if placement else server


def place_all(
    servers: Sequence[Server], stored: Mapping[str, Deployed], cards: Sequence[Card], configure: Configure, user: str
) -> list[Server]:
    """Return the servers on their cards. Until its build and models are there, one keeps those that it has."""
    kept = {server.name: as_stored(server, stored) for server in servers}
    if not (autos := [server for server in servers if server.is_auto and server.cards]):
        return list(servers)
    made = {name: goal for name, server in kept.items() if (goal := configure(server))}
    is_there = len(made) == len(kept) and all(
        Path(file).exists() for goal in made.values() for file in goal.launch.files
    )
    if not is_there or all(goal == stored.get(name) for name, goal in made.items()):
        return list(kept.values())
    room = Room({str(card["uuid"]): card for card in cards}, {})
    for goal in (made[server.name] for server in servers if server not in autos):
        room.take(
            together(
                [_least_of(one, cards, user) or _all_of(one.load, room) for one in goal.members.values()],
                goal.max_loaded,
            )
        )
    stays = {name for name, goal in made.items() if goal == stored.get(name)}
    for server in sorted(autos, key=lambda one: (one.name not in stays, one.name not in stored, -_largest(one))):
        goal, present = made[server.name], present_placement(server, stored.get(server.name))
        need = _need(server, goal, user)
        if placement := room.place(need, server.cards, present, server.name in stays):
            kept[server.name] = placed(server, placement)
        elif spilling := _spilling(server, goal, room, user):
            kept[server.name] = spilling
        else:
            left = ", ".join(f"{label(room.cards[uuid])} {max(room.free(uuid), 0):,}" for uuid in server.cards)
            least = sum(need(Placement(server.cards[:1]), True).values())
            raise FleetError(
                f"{server.where}.cards: it needs {least:,} MiB or more, and beside the other instances these have "
                f"left: {left}. Set or lower context, here and for the others, or take a smaller quantisation."
            )
    return list(kept.values())


def _spilling(server: Server, goal: Deployed, room: Room, user: str) -> Server | None:
    """Return it on all its cards, if all that does not fit there is of models that can leave a part in RAM."""
    # The first card computes with what is in RAM, so it has the best link.
    cards = sorted(server.cards, key=lambda uuid: -(link_of(room.cards[uuid]) or 0))
    loads = [_on(one.given_load, Placement(cards)) for one in goal.members.values()]
    least = [least_options(load) for load in loads]
    fixed = together(
        [needs(replace(load, options={**load.options, **more}), user, True) or {} for load, more in zip(loads, least)],
        goal.max_loaded,
    )
    if any(least):
        return server.on(cards) if sum(fixed.values()) <= sum(max(room.free(uuid), 0) for uuid in cards) else None
    is_placed = any(load.places_itself for load in loads) and all(
        fixed.get(uuid, 0) <= room.free(uuid) for uuid in cards
    )
    return server if is_placed else None


def _on(load: Load, placement: Placement) -> Load:
    options = {flag: value for flag, value in load.options.items() if flag != "tensor-split"}
    options |= {"tensor-split": ",".join(map(str, placement.shares))} if placement.shares else {}
    environment = {**load.environment, "CUDA_VISIBLE_DEVICES": ",".join(placement.cards)}
    return replace(load, cards=placement.cards, options=options, environment=environment)


def _least_of(member: Deployed, cards: Sequence[Card], user: str) -> dict[str, int] | None:
    """Return what a neighbour needs. A mixture whose experts we have put in RAM can give way."""
    load = member.given_load
    is_spilled = member.layers.options(DERIVED).keys() & set(PLACING)
    options = {**load.options, **(least_options(load) if is_spilled else {})}
    return needs_of(replace(member, settings=replace(member.settings, options=options)), cards, user, False)


def _all_of(load: Load, room: Room) -> dict[str, int]:
    """Assume that a neighbour fills its cards, since llama.cpp cannot estimate it."""
    return {uuid: room.cards[uuid].get("memory_mib") or 0 for uuid in load.cards}


def _largest(server: Server) -> int:
    return max(sum(Path(part).stat().st_size for part in parts_of(file.path)) for file in server.files)


def _need(server: Server, goal: Deployed, user: str) -> Need:
    faults: dict[str, str] = {}

    def of(member: Server, placement: Placement, least: bool) -> dict[str, int]:
        load = _on(goal.members[member.shelved].given_load, placement)
        whole = {"n-gpu-layers": "all"} if load.places_itself else {}
        try:
            found = estimate(replace(load, options={**load.options, **whole}), user, least)
        except FleetError as error:
            faults[member.shelved] = f"{member.where}: its cards cannot be chosen, since {error}"
            # A model of a shelf fails alone, when it is loaded.
            if len(faults) < len(server.members):
                return {}
            raise FleetError(faults[member.shelved]) from None
        return {uuid: mib for uuid, mib in found.items() if uuid != HOST}

    return lambda placement, least: together([of(one, placement, least) for one in server.members], goal.max_loaded)
