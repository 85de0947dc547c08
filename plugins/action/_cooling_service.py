"""Run the governor, and pass on what it has to report."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions import Action
from ..plugin_utils._governor import pass_on_findings


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        result: dict[str, Any] = self._execute_module(module_args=args, task_vars=task_vars)
        if result.get("state") and not self._task.check_mode:
            pass_on_findings(task_vars["inventory_hostname"], result["state"])
        return result
