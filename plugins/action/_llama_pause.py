"""Work out which of this host's instances and cards are meant, and pause or resume them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_duration
from ..module_utils._gpu.selection import is_index, named, read_selectors, shown_name
from ..plugin_utils._inventory.typed import as_typed
from ..plugin_utils._reports.summary import Section
from ..plugin_utils._run.actions import AS_TYPED, say_last
from ..plugin_utils._run.stores import OVERVIEWS
from ..plugin_utils._subjects.operating import OperatingAction, refuse_unknown
from ..plugin_utils._subjects.programs import server_files


class ActionModule(OperatingAction):
    ARGUMENTS = {
        "resume": {"type": "bool", "required": True},
        "names": AS_TYPED,
        "duration": {"type": "raw"},
        "drain_timeout": {"type": "int", "required": True},
    }

    def act(self) -> Mapping[str, object]:
        resume, duration = self.args["resume"], self.args.get("duration")
        seconds = None if duration in (None, "") else as_duration(as_typed(duration), "gpufleet_pause_for")
        names = read_selectors(as_typed(self.args["names"])) or (["all"] if resume else [""])
        instances, cards = self._meant(names)
        if not (instances or cards):
            return {}
        host_cards = self.gpu["cards"]
        call = {"instances": instances, "cards": cards, "host_cards": host_cards, "resume": resume, "seconds": seconds}
        result = self.try_module(None, {**call, "launcher": server_files({})[0], **self.service_arguments()})
        still = result.get("paused", {}) if resume else {}
        lines = [
            f"{name} on {self.host} stays paused {until}, by its name or its card." for name, until in still.items()
        ]
        return {**result, **say_last(Section.WAITS, "\n".join(lines))}

    def _meant(self, names: Sequence[str]) -> tuple[list[str], list[str]]:
        """A name is an instance's if any host has such an instance, and otherwise a card's."""
        fleet = OVERVIEWS.read()
        own, own_cards = fleet[self.host]
        known = {name for overview, __ in fleet.values() for name in overview["instances"]}
        every_card = [card for __, theirs in fleet.values() for card in theirs]
        instances, cards = list[str](), list[str]()
        for name in names:
            if name in known:
                instances += [name] if name in own["instances"] else []
            elif name == "all":
                instances += own["instances"]
                cards += own["paused_cards"] if self.args["resume"] else own["lent_cards"]
            elif is_index(name):
                raise FleetError(f"gpufleet_pause: {name} is an index. Give a card's name, PCI address or UUID.")
            elif found := named(every_card, name):
                cards += [card["uuid"] or "" for card in own_cards if card in found]
            elif shelves := sorted({one["models"][name] for one in self.fleet.values() if name in one["models"]}):
                raise FleetError(
                    f"gpufleet_pause: '{name}' is a model on {' and '.join(shelves)}, and a shelf pauses as a whole. "
                    "Name the shelf, or give the model enabled: false."
                )
            else:
                raise refuse_unknown("gpufleet_pause", name, {"all", *known, *map(shown_name, every_card)})
        if "" in cards:
            raise FleetError("gpufleet_pause: the driver tells no UUID of that card. Name its instances instead.")
        return instances, cards
