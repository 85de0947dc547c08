"""Note what a role waits for, in place of what it noted before. It then gets to look again after a reboot."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._actions import FleetAction
from ..plugin_utils._run import own_run


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        with own_run(self.variables) as run:
            run.waiting_by_role[self.args["role"]] = self.args["entries"]
        return {}
