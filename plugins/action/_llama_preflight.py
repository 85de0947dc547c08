"""Check the instances, their cards, ports and local models. That needs no build, and changes nothing."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._servers import ServersAction, note_pending


class ActionModule(ServersAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        cards_wait = note_pending(task_vars)
        wanted = self.read_inventory(task_vars, driver_to_come=args["driver_to_come"] or cards_wait)
        if not wanted.servers:
            return {}
        return self.call("_llama_inspect", wanted, task_vars, models_dir=args["inventory"]["models_dir"])
