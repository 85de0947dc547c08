"""Give the host its turn to reboot, unless another host's state forbids that."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.errors import FleetError
from ..module_utils._reboot import queue
from ..plugin_utils._reboot import GuardedAction
from ..plugin_utils._run import runs_of_play


class ActionModule(GuardedAction):
    def act(self) -> Mapping[str, object]:
        with runs_of_play(self.variables) as runs:
            granted = queue.begin(runs, self.host)
        # The hosts before it may have taken a long time.
        if granted and (objection := self.objection(runs[self.host], note_attempt=True)):
            raise FleetError(f"{self.host} was not rebooted, since {objection}.")
        return {"changed": granted, "granted": granted, "roles": list(runs[self.host].waiting_by_role)}
