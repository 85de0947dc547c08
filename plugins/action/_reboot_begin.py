"""Give the host its turn to reboot, unless another host's state forbids that."""

from __future__ import annotations

from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._reboot import queue
from ..plugin_utils._reboot import GuardedAction
from ..plugin_utils._run import runs_of_play


class ActionModule(GuardedAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        host = task_vars["inventory_hostname"]
        with runs_of_play(task_vars) as runs:
            granted = queue.begin(runs, host)
        # The hosts before it may have taken a long time.
        if granted and (objection := self.objection(runs[host], task_vars, note_attempt=True)):
            raise FleetError(f"{host} was not rebooted, since {objection}.")
        return {"changed": granted, "granted": granted, "roles": list(runs[host].waiting_by_role)}
