"""Drain, stop and remove every instance."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._instances.inventory import Wanted
from ..plugin_utils._run import name_of_run
from ..plugin_utils._servers import ServersAction, note_outcome, outcome_of


class ActionModule(ServersAction):
    def act(self) -> Mapping[str, object]:
        nothing = Wanted([], {}, waits_for_driver=False)
        result = self.call(
            "_llama_deploy", nothing, drain_timeout=self.args["drain_timeout"], has_turn=True, run=name_of_run()
        )
        note_outcome(self.variables, outcome_of(result))
        changes = [{**change, "reason": "llama_server_state is absent"} for change in result.get("changes", [])]
        return {**result, "changes": changes}
