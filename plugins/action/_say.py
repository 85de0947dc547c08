"""Print lines as they are. `debug` would wrap and quote a command that users want to copy."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._actions import Action, say


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        say(str(self.args["text"]))
        return {}
