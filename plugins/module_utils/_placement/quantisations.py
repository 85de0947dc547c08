"""Tell from their headers alone which quantisations of a model fit this host. Changes nothing."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypedDict

from .._deployed.configure import pinned_environment
from .._gpu.selection import shown_name
from .._host.system import ram_mib
from .._llama.capacity import Demand, Fit, contexts_up_to, fit_on, fits
from .._llama.layers import Surroundings
from .._llama.memory import FURTHER_CARD_MIB, HOST, SMALLEST_CONTEXT, Load, NoEstimate, estimate
from .._model.facts import Card
from .._models.gguf import Header, read_header, require_whole
from .._models.headers import without_weights
from .._models.hub import Hub
from .._models.names import HubName, ModelVariant, matching, projector_for, read_name
from .._models.resolving import expand_home
from .._models.shape import read_shape
from .._models.spec import parts_of
from .._models.web import Web
from .experts import SPARE_MIB, place_experts, rough_speeds
from .packing import usable_mib
from .surroundings import PINNABLE_SHARE, link_of


class Spill(TypedDict):
    """How a mixture of experts that does not fit would be run, on all the host's cards."""

    choices: list[str]
    prefill: int  # tokens a second, roughly
    decode: int


class Quantisation(TypedDict):
    name: str
    size: int
    fits: list[Fit]
    spill: Spill | None
    unknown: str | None  # why it could not be estimated


@dataclass(frozen=True)
class Weights:
    """One quantisation, with a file that has at least its header."""

    variant: ModelVariant
    file: Path
    projector_mib: int = 0

    @functools.cached_property
    def header(self) -> Header:
        return read_header(self.file)


def weights_of(
    text: str, where: str, hub: Hub, select: Callable[[HubName, Mapping[str, int]], list[ModelVariant]] = matching
) -> Iterator[Weights]:
    """Yield a file on the host, or the selected quantisations of a repository. Each lasts until the next."""
    if text.startswith(("/", "~")):
        parts = [Path(part) for part in parts_of(expand_home(text, where) if text.startswith("~") else text)]
        for part in parts:
            require_whole(part)
        yield Weights(ModelVariant(parts[0].name, sum(part.stat().st_size for part in parts)), parts[0])
        return
    name = read_name(text, where)
    files = hub.files(name.repository, name.revision, Path())
    sizes = {file: download.size or 0 for file, download in files.items()}
    for variant in select(name, sizes):
        projector = projector_for(variant, sizes)
        with without_weights([files[part] for part in parts_of(variant.file)], Web(hub.token, hub.report)) as parts:
            yield Weights(variant, parts[0], projector.size >> 20 if projector else 0)


@dataclass(frozen=True)
class Fitting:
    binary: Path
    cards: Sequence[Card]
    user: str
    remote: Sequence[tuple[str, int]] = ()  # the name and the usable MiB of each card that its instances borrow
    lacking: Sequence[str] = ()  # the options that its build lacks
    longest: int = 1 << 30  # of the contexts that are tried
    ram_share: float = 1  # that a model on the CPU may take
    # What each context adds, which is the same for all quantisations of a model.
    _growth: dict[tuple[str, int], dict[int, int]] = field(default_factory=dict, init=False)

    def of(self, text: str, hub: Hub) -> Iterator[Quantisation]:
        return map(self.judge, weights_of(text, "gpufleet_fit", hub))

    def judge(self, weights: Weights) -> Quantisation:
        """Find where one quantisation fits."""
        file, extra, growth = weights.file, weights.projector_mib, self._growth
        result = Quantisation(name=weights.variant.label, size=weights.variant.size, fits=[], spill=None, unknown=None)
        header = weights.header
        shape = header.architecture, header.number("block_count") * header.number("embedding_length")
        trained = header.number("context_length") or SMALLEST_CONTEXT
        contexts = contexts_up_to(min(trained, self.longest), SMALLEST_CONTEXT)
        try:
            least = self._estimate(file, contexts[0])[0]
            if shape not in growth:
                growth[shape] = {contexts[0]: 0, **{n: self._estimate(file, n)[0] - least for n in contexts[1:]}}
            result["fits"] = self._fits(least + extra, growth[shape], 0)
            if self.cards and not result["fits"] and header.number("expert_count"):
                on_card, in_ram = self._estimate(file, contexts[0], **{"cpu-moe": "on"})
                result["spill"] = self._spill(file, extra)
                result["fits"] = self._fits(on_card + extra, growth[shape], in_ram) if result["spill"] else []
        except NoEstimate as error:
            result["unknown"] = str(error)
        return result

    def _spill(self, file: Path, extra: int) -> Spill | None:
        links = {str(card["uuid"]): link_of(card) for card in self.cards}
        free = {str(card["uuid"]): usable_mib(card) - extra // len(links) for card in self.cards}
        room = {uuid: mib - SPARE_MIB for uuid, mib in free.items()}
        around = Surroundings(free, room, links, ram_mib(), int(ram_mib() * PINNABLE_SHARE), lacking=self.lacking)
        load = Load(self.binary, {"model": str(file)}, list(links), {}, pinned_environment(list(links), {}))
        shape = read_shape(file)
        plan = shape and place_experts(
            load, shape, around, lambda options, alone: estimate(replace(load, options=options), self.user, alone)
        )
        if not (shape and plan):
            return None
        prefill, decode = (round(float(f"{speed:.2g}")) for speed in rough_speeds(shape, plan, links[load.cards[0]]))
        return Spill(choices=[*map(str, plan.choices)], prefill=prefill, decode=decode)

    def _fits(self, least: int, growth: dict[int, int], in_ram: int) -> list[Fit]:
        demand = Demand({tokens: least + more for tokens, more in growth.items()}, FURTHER_CARD_MIB, in_ram)
        own = [(shown_name(card), usable_mib(card)) for card in self.cards]
        if own:
            found = list(fits(demand, own))
        else:
            in_memory = fits(demand, [("", int(ram_mib() * self.ram_share))])
            found = [{**fit, "cards": [], "mib": 0, "host_mib": fit["mib"]} for fit in in_memory]
        across = fit_on(demand, [*self.remote, *own]) if self.remote else None
        best = max((fit["context"] for fit in found if own), default=0)
        return [*found, across] if across and across["context"] > best else found

    def _estimate(self, file: Path, context: int, **more: str) -> tuple[int, int]:
        """Return the MiB on one card, or on the CPU of a host that has none, and the MiB in the host's memory."""
        # Even an estimate takes some of a card's memory.
        emptiest = max(
            self.cards, key=lambda card: usable_mib(card) - (card["activity"]["memory_used_mib"] or 0), default=None
        )
        cards = [str(emptiest["uuid"])] if emptiest else []
        load = Load(
            self.binary, {"model": str(file)}, cards, {"ctx-size": str(context), **more}, pinned_environment(cards, {})
        )
        found = estimate(load, self.user, alone=True)
        return found[cards[0] if cards else HOST], found[HOST]
