"""Keep what the doctor saw of one host, for the report."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions import Action
from ..plugin_utils._report import VISITS, examine


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # A mistake in this host's variables must fail this host, and not the one that writes the report.
        examine(args["visit"], {})
        VISITS.publish(task_vars["inventory_hostname"], args["visit"])
        return {}
