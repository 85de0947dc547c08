"""Print lines as they are. `debug` would wrap and quote a command that users want to copy."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._actions import Action


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # A model's answer may hold terminal escapes.
        Display().display("".join(c for c in str(args["text"]).rstrip() if c.isprintable() or c == "\n"))
        return {}
