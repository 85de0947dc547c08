"""Tell the other hosts what this one runs, so that a name is checked against them all before anything changes."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._run.actions import FleetAction
from ..plugin_utils._run.stores import OVERVIEWS


class ActionModule(FleetAction):
    ARGUMENTS = {"cards": {"type": "list"}}

    def act(self) -> Mapping[str, object]:
        overview = self.call_module("gpufleet.lab._services_info", {})["overview"]
        OVERVIEWS.publish(self.host, (overview, self.args.get("cards", [])))
        return {}
