"""One turn in a rollout. The task is throttled to one host at a time, and a failure ends all later turns."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.errors import FleetError
from ..module_utils._serving.rollout import begin_turn
from ..plugin_utils._run import one_host_at_a_time, runs_of_play
from ..plugin_utils._servers import ServersAction, note_outcome, outcome_of


class ActionModule(ServersAction):
    def act(self) -> Mapping[str, object]:
        with one_host_at_a_time():
            return self._take_turn()

    def _take_turn(self) -> Mapping[str, object]:
        wanted = self.read_inventory()
        with runs_of_play(self.variables) as runs:
            refusal = begin_turn(runs, self.host)
        if refusal:
            self.point_back()
            raise FleetError(refusal)
        result = self.deploy(wanted, has_turn=True)
        note_outcome(self.variables, outcome_of(result))
        return result
