"""Note what a role waits for, in place of what it noted before. It then gets to look again after a reboot."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions import Action
from ..plugin_utils._run import own_run


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        with own_run(task_vars) as run:
            run.waiting_by_role[args["role"]] = args["entries"]
        return {}
