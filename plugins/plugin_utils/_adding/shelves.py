"""The shelves of a host that could take another model, and one that it could get. No I/O."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._cooling.declared import Declared
from ...module_utils._core.inputs import as_mapping, as_tokens
from ...module_utils._core.network import is_loopback
from ...module_utils._instances.endpoints import VARIABLE, is_enabled, place_of, read_offer
from ...module_utils._instances.entries import given_keys
from ...module_utils._instances.inventory import HostSettings, cards_of
from ...module_utils._llama.options import Task
from ...module_utils._model.facts import Card


@dataclass(frozen=True)
class Shelves:
    cards: Mapping[str, Sequence[str]]  # the UUIDs that each may use, a new one included
    contexts: Mapping[str, int | None]  # of those that the inventory has
    new: Mapping[str, object]  # the settings of a new one, less its port
    ports: Sequence[int]  # that the inventory has given out


def read_shelves(instances: object, cards: Sequence[Card], settings: HostSettings, gateway_is_remote: bool) -> Shelves:
    written = as_mapping(instances, VARIABLE)
    given = {name: given_keys(name, value) for name, value in written.items()}
    offers = {name: read_offer(name, value) for name, value in given.items()}
    shelves = {
        name: value
        for name, value in given.items()
        if "models" in (written[name] or {})
        and is_enabled(value, place_of(name))
        and offers[name].task is Task.GENERATE
    }
    cooling, new = Declared(settings.cooling, cards), _new_name(given)
    candidates: Mapping[str, Mapping[str, object]] = {**shelves, new: {"cards": "auto"}}
    uuids = {
        name: [str(card["uuid"]) for card in cards_of(name, value, cards, settings) if not cooling.is_uncooled(card)]
        for name, value in candidates.items()
    }
    made: dict[str, object] = {"cards": "auto" if uuids[new] else "none", "unload_after": "15m"}
    # It listens where the other instances do, but beyond loopback only with a key.
    addresses = [*(offer.endpoint.address for offer in offers.values()), *["0.0.0.0"] * gateway_is_remote]
    if settings.api_key and (public := [address for address in addresses if not is_loopback(address)]):
        made["host"] = public[0]
    if shelves and set(uuids[new]) <= {uuid for name in shelves for uuid in uuids[name]}:
        del uuids[new]
    contexts = {
        name: as_tokens(value["context"], f"{place_of(name)}.context") if "context" in value else None
        for name, value in shelves.items()
    }
    ports = [port for offer in offers.values() for port in (offer.endpoint.port, offer.endpoint.status_port)]
    return Shelves(uuids, contexts, made, ports)


def _new_name(taken: Collection[str]) -> str:
    names = itertools.chain(["shelf"], (f"shelf{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)
