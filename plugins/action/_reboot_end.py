"""End the host's turn to reboot."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._reboot import queue
from ..plugin_utils._actions import FleetAction
from ..plugin_utils._run import own_run


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        with own_run(self.variables) as run:
            queue.end(run, bool(self.args["missing"]))
        return {}
