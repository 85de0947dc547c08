"""Check the cooling variables against the cards."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._cooling.plan import plan_cooling
from ..plugin_utils._actions import FleetAction


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        plan_cooling(self.args["gpu"], self.args["variables"])
        return {}
