"""Check the cooling variables against the cards, and give the governor's configuration."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..module_utils._cooling.plan import plan_cooling
from ..plugin_utils._actions import Action


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan = plan_cooling(args["gpu"], args)
        if strays := ", ".join(plan.get("strays", [])):
            Display().warning(f"gpu_cooling_cards names no card of {task_vars['inventory_hostname']}: {strays}.")
        return plan
