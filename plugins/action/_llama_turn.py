"""One turn in a rollout. The task is throttled to one host at a time, and a failure ends all later turns."""

from __future__ import annotations

from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._serving.rollout import begin_turn, hosts_in_turn
from ..plugin_utils._run import runs_of_play
from ..plugin_utils._servers import ServersAction, outcome_of


class ActionModule(ServersAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        wanted = self.read_inventory(task_vars)
        hosts = hosts_in_turn(task_vars["inventory_hostname"], wanted.servers)
        with runs_of_play(task_vars) as runs:
            refusal = begin_turn(runs, hosts)
        if refusal:
            self.point_back(task_vars)
            raise FleetError(refusal)
        result = self.deploy(wanted, task_vars, has_turn=True)
        with runs_of_play(task_vars) as runs:
            for host in hosts:
                runs[host].outcome = outcome_of(result)
        return result
