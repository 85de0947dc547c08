"""Check the cooling variables against the cards."""

from __future__ import annotations

from typing import Any

from ..module_utils._cooling.plan import plan_cooling
from ..plugin_utils._actions import Action


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan_cooling(args["gpu"], args["variables"])
        return {}
