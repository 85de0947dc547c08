"""Tell the hosts that wait for this one's compile which build it has given."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions import Action
from ..plugin_utils._builds import COMPILED


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        COMPILED.publish(task_vars["inventory_hostname"], args["fingerprint"])
        return {}
