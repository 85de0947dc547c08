"""Make the changes that stop no running server. All hosts may do so at once."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._servers import ServersAction, note_outcome, outcome_of


class ActionModule(ServersAction):
    def act(self) -> Mapping[str, object]:
        result = self.deploy(self.read_inventory(), has_turn=False)
        note_outcome(self.variables, outcome_of(result))
        return result
