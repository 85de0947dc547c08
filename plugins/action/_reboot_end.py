"""End the host's turn to reboot."""

from __future__ import annotations

from typing import Any

from ..module_utils._reboot import queue
from ..plugin_utils._actions import Action
from ..plugin_utils._run import own_run


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        with own_run(task_vars) as run:
            queue.end(run, bool(args["missing"]))
        return {}
