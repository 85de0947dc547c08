"""Work out how many of a shelf's models may be loaded together, where the inventory does not say."""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence

from .._core.errors import FleetError
from .._deployed.record import Deployed
from .._llama.memory import HOST, Load, estimate, file_mib, together
from .._llama.options import PLACING, Task, split_mode
from .._model.facts import Card
from .._model.server import MOST_LOADED, Capacity

# The router counts neither a new process's CUDA context nor its projector or draft model.
_MARGIN_STEP_MIB, _BUFFER_FACTOR = 1024, 1.5


def capacity_of(
    name: str, instances: Mapping[str, Deployed], cards: Sequence[Card], ram_mib: int, can_measure: bool, user: str
) -> Capacity:
    """Let the router go by the cards' free memory where it can, or else allow as many models as always fit."""
    shelf, others = instances[name], [one for other, one in instances.items() if other != name]
    shares_a_card = any(set(one.launch.cards) & set(shelf.launch.cards) for one in others)
    if can_measure and not shares_a_card and all(map(_is_measurable, shelf.shelved.values())):
        extra = max(file_mib(one.load, "mmproj") + file_mib(one.load, "draft") for one in shelf.shelved.values())
        return Capacity(MOST_LOADED, _MARGIN_STEP_MIB * (1 + math.ceil(_BUFFER_FACTOR * extra / _MARGIN_STEP_MIB)))
    # The other half of the host's memory is for the prompt caches.
    free = Counter({HOST: ram_mib // 2, **{str(card.get("uuid")): card.get("memory_mib") or 0 for card in cards}})
    for one in others:
        free.subtract(together(_needs(one, free, user), one.capacity.count))
    needed = _needs(shelf, free, user)
    counts = range(MOST_LOADED, 1, -1)
    return Capacity(next((count for count in counts if _fit(together(needed, count), free)), 1))


def has_room(shelf: Deployed, keys: Sequence[str], cards: Sequence[Card], user: str) -> bool:
    """Say whether the router would keep all these models loaded."""
    if len(keys) > shelf.capacity.count:
        return False
    if not shelf.capacity.margin_mib or len(keys) < 2:
        return True
    free = {str(card.get("uuid")): (card.get("memory_mib") or 0) - shelf.capacity.margin_mib for card in cards}
    needed = together([_need(shelf.shelved[key].load, free, user) for key in keys], len(keys))
    return _fit({uuid: mib for uuid, mib in needed.items() if uuid != HOST}, free)


def _is_measurable(model: Deployed) -> bool:
    """Say whether a model is wholly on its cards or fills them, at a size that does not shrink beside another."""
    options = model.settings.options
    is_whole = options.get("n-gpu-layers", "all") == "all" and not model.given_load.options.keys() & set(PLACING)
    is_sized = "ctx-size" in options or model.settings.task is not Task.GENERATE
    return bool(model.launch.cards) and is_whole and is_sized and split_mode(options) != "tensor"


def _fit(needed: Mapping[str, int], free: Mapping[str, int]) -> bool:
    return all(mib <= free.get(device, 0) for device, mib in needed.items())


def _needs(instance: Deployed, free: Mapping[str, int], user: str) -> list[dict[str, int]]:
    return [_need(one.load, free, user) for one in instance.members.values()]


def _need(load: Load, free: Mapping[str, int], user: str) -> dict[str, int]:
    """Return the MiB on each card and on the host. A model that llama.cpp cannot size is taken to fill its cards."""
    if not load.places_itself and load.binary.with_name("llama-fit-params").is_file():
        with contextlib.suppress(FleetError):
            return estimate(load, user, alone=False)
        return {}  # it will not load either
    weights = sum(file_mib(load, key) for key in load.files)
    # On the CPU, its context is taken to be no larger than its weights.
    return {uuid: max(free.get(uuid, 0), 1) for uuid in load.cards} or {HOST: 2 * weights}
