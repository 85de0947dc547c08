"""Put the host into the reboot queue, if a reboot is due, safe and can help."""

from __future__ import annotations

from typing import Any

from ..module_utils._core import paths
from ..module_utils._reboot import queue
from ..plugin_utils._reboot import GuardedAction
from ..plugin_utils._run import own_run


class ActionModule(GuardedAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        with own_run(task_vars) as run:
            due = queue.is_due(run)
        if not run.waiting:
            # An earlier reboot that did not help must not keep a later one away.
            self.call_module("ansible.builtin.file", {"path": str(paths.REBOOT_RECORD), "state": "absent"}, task_vars)
        if not due:
            return {}
        objection = self.objection(run, task_vars)
        if self._task.check_mode:
            return {"changed": objection is None}
        with own_run(task_vars) as run:
            queue.join(run, objection)
        return {}
