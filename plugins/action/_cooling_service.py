"""Run the governor, and pass on what it has to report."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._actions import FleetAction
from ..plugin_utils._governor import pass_on_findings


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        result = self.try_module(None, self.args)
        if result.get("state") and not self._task.check_mode:
            pass_on_findings(self.host, result["state"])
        return result
