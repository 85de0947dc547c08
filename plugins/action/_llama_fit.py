"""Say which quantisations of a model fit this host."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..module_utils._core.errors import FleetError
from ..module_utils._core.sizes import shown_size
from ..module_utils._gpu.selection import own_cards, require_working, shown_name
from ..module_utils._instances.card_choice import choose_cards
from ..module_utils._instances.loans import CPU
from ..module_utils._llama.capacity import Fit, shown_cards, shown_context
from ..module_utils._placement.packing import usable_mib
from ..module_utils._placement.quantisations import Quantisation
from ..module_utils._remote.network import slow_network
from ..plugin_utils._reports.tables import table
from ..plugin_utils._run.actions import AS_TYPED, say
from ..plugin_utils._run.stores import OVERVIEWS
from ..plugin_utils._subjects.loans import value_of
from ..plugin_utils._subjects.servers import ServersAction, query


@dataclass(frozen=True)
class _Borrowed:
    name: str
    mib: int
    link_mbit: int | None


class ActionModule(ServersAction):
    ARGUMENTS = {
        "model": AS_TYPED,
        "binary": AS_TYPED,
        "ignored_cards": AS_TYPED,
        "inventory": {"type": "dict", "required": True},
    }

    def act(self) -> Mapping[str, object]:
        if not (model := str(self.args["model"] or "").strip()):
            raise FleetError("gpufleet_fit: name a model, as in make fit MODEL=unsloth/Qwen3-8B-GGUF.")
        cards = require_working(self.gpu, self.args["ignored_cards"])
        call = {"model": model, "binary": self.args["binary"], "cards": cards, **self.hub_arguments}
        borrowed, notes = self._borrowed()
        call["remote"] = [[card.name, card.mib] for card in borrowed]
        found: list[Quantisation] = self.call_module("gpufleet.lab._llama_fit", call)["quantisations"]
        rows = [{"quantisation": one["name"], "size": shown_size(one["size"]), "fits": _verdict(one)} for one in found]
        notes += self._slow_loads(found, borrowed, sum(map(usable_mib, cards)))
        notes += _spills(found)
        lines = [f"{self.host}, with nothing else loaded:", *table(("quantisation", "size", "fits"), rows), *notes]
        say("\n  ".join(lines))
        return {"quantisations": found, "is_report": True}

    def _borrowed(self) -> tuple[list[_Borrowed], list[str]]:
        """Each card that an instance of this host has in its remote_cards, once. And notes."""
        fleet, borrowed, notes = OVERVIEWS.read(), {}, []
        for loan in (one for one in self.loans if one.head == self.host and one.selection):
            if loan.selection == [CPU]:
                notes.append(f"The CPU of {loan.lender} is not counted.")
            elif loan.lender not in fleet:
                notes.append(f"The cards of {loan.lender} are not counted, since that host is not in this run.")
            elif loan.lender != self.host:
                overview, cards = fleet[loan.lender]
                ignored = value_of(self.variables["hostvars"], loan.lender, "gpufleet_ignored_cards")
                for card in choose_cards(loan.selection, own_cards({"cards": cards}, ignored), loan.where, query):
                    name = f"{shown_name(card)} on {loan.lender}"
                    borrowed[loan.lender, card["address"]] = _Borrowed(name, usable_mib(card), overview["link_mbit"])
        return list(borrowed.values()), sorted(set(notes))

    def _slow_loads(self, found: Sequence[Quantisation], borrowed: Sequence[_Borrowed], own_mib: int) -> Iterator[str]:
        total = own_mib + sum(card.mib for card in borrowed)
        for one in (one for one in found if borrowed and one["fits"] and borrowed[0].name in one["fits"][-1]["cards"]):
            parts = [(one["size"] * card.mib / total, card.link_mbit) for card in borrowed]
            if slow := slow_network(parts, OVERVIEWS.read()[self.host][0]["link_mbit"]):
                yield f"With remote cards, for {one['name']}, {slow}."


def _verdict(one: Quantisation) -> str:
    if not one["fits"]:
        return f"? {one['unknown']}" if one["unknown"] else "no"
    places = "; ".join(map(_place, one["fits"]))
    if spill := one["spill"]:
        return f"with experts in RAM, at roughly {spill['prefill']:,} tokens/s in and {spill['decode']} out: {places}"
    return places


def _spills(found: Sequence[Quantisation]) -> Iterator[str]:
    """Explain the smallest that does not fit. The others differ mostly in their numbers."""
    for name, spill in [(one["name"], one["spill"]) for one in found if one["spill"]][:1]:
        yield f"On all the cards, {name} gets these settings by itself:"
        yield from (f"  {choice}." for choice in spill["choices"])
        yield "The speeds are worked out for a desktop's RAM and a mid-range card, and may be off by half or more."


def _place(fit: Fit) -> str:
    gib = (fit["mib"] or fit["host_mib"]) / 1024
    return f"{shown_cards(fit)} up to {shown_context(fit['context'])} ({gib:.1f} GiB)"
