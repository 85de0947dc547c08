"""Share a host's cards and RAM among the models whose settings are derived, and derive those."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import fingerprint
from .._deployed.configure import load_of
from .._gpu.link import usable_speed
from .._llama.flags import Flag
from .._llama.layers import PLACEMENT, TUNED, Decision, Layers, Surroundings, merged, options_of
from .._llama.memory import HOST, Load, file_mib, together
from .._llama.options import MTP, SPECULATION, canonical_name, generates, of_model
from .._llama.tuning_results import conditions, steady_link
from .._model.facts import Card
from .._model.model import Model
from .._model.server import MOST_LOADED, Server
from .._models.shape import has_experts_or_predicts
from .deriving import Deriver, least_options
from .experts import CACHE, SPARE_MIB

# Of the host's memory. Pinned memory can be neither swapped nor reclaimed.
PINNABLE_SHARE = 0.75
_OPTIONAL = (
    "cpu-moe",
    "load-mode",
    CACHE,
    "moe-cache-cpu-share",
    "no-op-offload",
    "backend-sampling",
    SPECULATION,
    "spec-draft-n-max",
)


@dataclass(frozen=True)
class Tenant:
    """One model of an instance."""

    instance: Server
    member: Server  # with the owner's options alone
    binary: Path
    tuned: Mapping[str, str]
    before: Layers

    def load(self, *lower: Mapping[str, str]) -> Load:
        return load_of(replace(self.member, model=merged(self.member.model, *lower)), self.binary)

    @property
    def is_open(self) -> bool:
        """Say whether there may be anything to derive."""
        model = self.member.model
        return generates(model) and ("draft" in model.files or has_experts_or_predicts(model.paths["model"]))

    @functools.cached_property
    def least(self) -> Mapping[str, str]:
        return least_options(self.load()) if self.is_open and not self.member.lenders else {}

    @property
    def comes_and_goes(self) -> bool:
        return bool(self.instance.shelf) or "sleep-idle-seconds" in self.member.model.options

    @property
    def loaded(self) -> int:
        """Return how many of its instance's models have to fit at once."""
        return (self.instance.shelf and self.instance.shelf.max_loaded) or 1


def link_of(card: Card) -> float | None:
    return usable_speed(link) if (link := steady_link(card)) else None


def lacking_for(model: Model, flags: Mapping[str, Flag]) -> list[str]:
    """Return the options that cannot be added to a model's: its build lacks them, or its owner has turned them off."""
    declined = {*map(canonical_name, model.options)} - {*of_model(model)}
    offered = {name for name, flag in flags.items() if name != SPECULATION or MTP in flag.placeholder}
    return [name for name in _OPTIONAL if name in declined or name not in offered]


@dataclass(frozen=True)
class Sharing:
    tenants: Sequence[Tenant]
    cards: Sequence[Card]
    ram_mib: int
    flags_of: Callable[[Path], Mapping[str, Flag]]
    read_held: Callable[[], Mapping[str, int]]  # what other programs have of each card
    failed: Mapping[str, Sequence[str]]  # what models have just failed with, by their labels
    deriver: Deriver
    _settled: dict[str, Load] = field(default_factory=dict)

    def layers(self) -> dict[str, Layers]:
        """Return each model's layers, by its label. While nothing on the host changes, they are the stored ones."""
        result = {one.member.label: Layers(_tuned(one.tuned)) for one in self.tenants}
        if not (waiting := [one for one in self.tenants if one.is_open]):
            return result
        held = self.read_held()
        inputs = fingerprint([[*map(self._own_inputs, self.tenants)], self.ram_mib >> 10, held])
        if not self.failed and all(one.before.inputs == inputs for one in waiting):
            return {**result, **{one.member.label: one.before for one in waiting}}
        # The smallest first, since it is the likeliest to fit whole.
        waiting.sort(key=lambda one: file_mib(one.load(), "model"))
        while waiting:
            one = waiting.pop(0)
            own = self._own_inputs(one)
            before = one.before.around if one.before.own_inputs == own else None
            failed = self.failed.get(one.member.label, before.failed_with if before else [])
            around = self._around(one, waiting, held, failed)
            try:
                choices = self._choices(one, around)
            except FleetError:
                # A card that is full for a moment gives no estimate, which must not undo what was derived before.
                drafting = self.deriver.choices(one.load(one.tuned), around, can_estimate=False) or []
                plain = Layers([*_tuned(one.tuned), *drafting], around, "", own, held)
                result[one.member.label] = one.before if before and before.failed_with == failed else plain
                continue
            result[one.member.label] = Layers(choices, around, inputs, own, held)
            self._settled[one.member.label] = one.load(options_of(choices))
        return result

    def _own_inputs(self, one: Tenant) -> str:
        sizes = [card.get("memory_mib") for card in self.cards if card.get("uuid") in one.member.cards]
        shelf = one.loaded, self._is_swapped(one)
        measured = conditions(one.member, one.binary, self.cards)
        written = one.member.model.options, one.member.start_timeout
        return fingerprint([one.member.label, measured, written, one.tuned, sizes, shelf])

    def _choices(self, one: Tenant, around: Surroundings) -> list[Decision]:
        """A tuned setting goes if the model no longer fits with it, as beside a new neighbour."""
        for tuned in [one.tuned, {}][: 1 + bool(one.tuned)]:
            if (choices := self.deriver.choices(one.load(tuned), around, not one.member.lenders)) is not None:
                return [*_tuned(tuned), *choices]
        why = "it seems not to fit even with all its experts in RAM, which is its best chance"
        return [Decision({"cpu-moe": "on"}, why)] if one.least else _tuned(one.tuned)

    def _around(
        self, one: Tenant, waiting: Sequence[Tenant], held: Mapping[str, int], failed: Sequence[str]
    ) -> Surroundings:
        cards = {str(card.get("uuid")): card for card in self.cards}
        left = {
            uuid: (cards.get(uuid, {}).get("memory_mib") or 0)
            - held.get(uuid, 0)
            - 2 * SPARE_MIB * (PLACEMENT in failed)
            for uuid in one.member.cards
        }
        whole, beside = self._beside(one, if_whole=True), self._beside(one, if_whole=False)
        free = {uuid: mib - whole[uuid] for uuid, mib in left.items()}
        room = {uuid: mib - beside[uuid] - SPARE_MIB for uuid, mib in left.items()}
        # Mixtures that may be loaded together get equal parts of what their least needs leave.
        for uuid in room:
            if rivals := self._rivals(one, [other for other in waiting if uuid in other.member.cards]):
                room[uuid] -= max(room[uuid] - self._need(one).get(uuid, 0), 0) * rivals // (rivals + 1)
        return Surroundings(
            free,
            room,
            {uuid: link_of(cards.get(uuid, {})) for uuid in free},
            self.ram_mib,
            int(self.ram_mib * PINNABLE_SHARE) - beside[HOST],
            self._is_swapped(one),
            lacking_for(one.member.model, self.flags_of(one.binary)),
            failed,
        )

    def _rivals(self, one: Tenant, waiting: Sequence[Tenant]) -> int:
        mixtures = [other for other in waiting if other.least]
        counts = Counter(other.instance.name for other in mixtures)
        loaded = {other.instance.name: other.loaded - (other.instance is one.instance) for other in mixtures}
        return sum(min(count, loaded[name]) for name, count in counts.items())

    def _beside(self, one: Tenant, if_whole: bool) -> Counter[str]:
        """Return the most that the models which may be loaded with this one need, on each card and on the host."""
        total = Counter[str]()
        if not one.member.cards or one.member.lenders:
            return total
        for instance in {other.instance.name: other.instance for other in self.tenants}.values():
            others = [other for other in self.tenants if other.instance is instance and other is not one]
            count = others[0].loaded - (instance is one.instance) if others else 0
            if if_whole:
                # A model that fits alone is not slowed for one that it can take turns with.
                count *= instance is one.instance or not (one.comes_and_goes and others[0].comes_and_goes)
            elif instance is one.instance and instance.shelf and not instance.shelf.max_loaded:
                # So that a chat and its embeddings do not unload each other.
                others, count = [other for other in others if not generates(other.member.model)], MOST_LOADED - 1
            total.update(together(map(self._whole_need if if_whole else self._need, others), count) if count else {})
        return total

    def _is_swapped(self, one: Tenant) -> bool:
        if not (shelf := one.instance.shelf) or one.member.shelved in shelf.load_at_start:
            return False
        return sum(map(generates, shelf.models.values())) > one.loaded

    def _need(self, one: Tenant) -> Mapping[str, int]:
        """Return what a model has been given, or until then the least that it can do with."""
        return self._estimate(self._settled.get(one.member.label) or one.load(one.tuned, one.least), alone=False)

    def _whole_need(self, one: Tenant) -> Mapping[str, int]:
        """Return what a model takes if it stays whole, and shortens a context that is not set."""
        return self._estimate(self._settled.get(one.member.label) or one.load(one.tuned), alone=True)

    def _estimate(self, load: Load, alone: bool) -> Mapping[str, int]:
        if not load.places_itself:
            with contextlib.suppress(FleetError):
                return self.deriver.estimate(load, alone)
        return {}


def _tuned(options: Mapping[str, str]) -> list[Decision]:
    return [Decision(options, "`make tune` has measured that as the fastest", TUNED)] if options else []
