"""Put the host into the reboot queue, if a reboot is due, safe and can help."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core import paths
from ..module_utils._reboot import queue
from ..plugin_utils._reboot import GuardedAction
from ..plugin_utils._run import own_run


class ActionModule(GuardedAction):
    def act(self) -> Mapping[str, object]:
        with own_run(self.variables) as run:
            due = queue.is_due(run)
        if not run.waiting:
            # An earlier reboot that did not help must not keep a later one away.
            self.call_module("ansible.builtin.file", {"path": str(paths.REBOOT_RECORD), "state": "absent"})
        if not due:
            return {}
        objection = self.objection(run)
        if self._task.check_mode:
            return {"changed": objection is None}
        with own_run(self.variables) as run:
            queue.join(run, objection)
        return {}
