"""Make the changes that stop no running server. All hosts may do so at once."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._servers import ServersAction, note_outcome, outcome_of


class ActionModule(ServersAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        result = self.deploy(self.read_inventory(task_vars), task_vars, has_turn=False)
        note_outcome(task_vars, outcome_of(result))
        return result
