"""Run the governor, and pass on what it has to report."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..module_utils._doctor.cooling import check_governor
from ..plugin_utils._actions import Action


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        result: dict[str, Any] = self._execute_module(module_args=args, task_vars=task_vars)
        if result.get("state") and not self._task.check_mode:
            for finding in check_governor(result["state"]):
                Display().warning(
                    f"{task_vars['inventory_hostname']}: {finding.subject}: {finding.cause} {finding.fix}"
                )
        return result
