"""Print lines as they are. `debug` would wrap and quote a command that users want to copy."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions import Action, say


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        say(str(args["text"]))
        return {}
