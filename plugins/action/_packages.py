"""Follow a change to the packages. `reason` says in a plan why tools are installed."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._model.change import as_dicts
from ..plugin_utils._run.actions import FleetAction


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        reason = self.args.pop("reason", "")
        if self.args["action"] != "tools" or not self._task.check_mode:
            return self.follow(self.args)
        # A bare host's package lists are empty, so a simulation could not find the names.
        return {"changes": as_dicts(self.planner.packages(self.args["names"], reason))} if self.planner else {}
