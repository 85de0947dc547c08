"""Drain, stop and remove every instance."""

from __future__ import annotations

from typing import Any

from ..module_utils._serving.inventory import Wanted
from ..plugin_utils._servers import ServersAction, note_outcome, outcome_of


class ActionModule(ServersAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        nothing = Wanted([], {}, waits_for_driver=False)
        result = self.call("_llama_deploy", nothing, task_vars, drain_timeout=args["drain_timeout"], has_turn=True)
        note_outcome(task_vars, outcome_of(result))
        return result
