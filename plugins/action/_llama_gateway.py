"""Plan the gateway on the controller, and hand the plan to the module. Keys never enter a registered result."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from ansible.utils.display import Display

from ..module_utils._core.errors import FleetError
from ..module_utils._gateway.plan import plan_gateway
from ..module_utils._model.outcome import HostOutcome
from ..plugin_utils._actions import Action
from ..plugin_utils._run import outcomes
from ..plugin_utils._spelling import check_spelling, public_variables


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        call = dict(args.get("host") or {})
        if "variables" in args:
            plan, warnings = plan_gateway(args["variables"], args["fleet"], task_vars["inventory_hostname"])
            if not call:
                return {}
            for warning in warnings:
                Display().warning(warning)
            call.update(asdict(plan), outcomes=self._outcomes(args["fleet"], task_vars))
        result: dict[str, Any] = self._execute_module(module_args=call, task_vars=task_vars)
        return result

    def _outcomes(self, fleet: Collection[str], task_vars: dict[str, Any]) -> dict[str, str]:
        known = outcomes(task_vars)
        # Where hosts do not wait for each other, the servers' tasks may not even have begun on one.
        ahead = not self.in_lockstep and known[task_vars["inventory_hostname"]] is not HostOutcome.UNTOUCHED
        still_to_come = task_vars["ansible_play_batch"] if ahead else []

        def outcome(host: str) -> HostOutcome:
            if known[host] is not HostOutcome.UNTOUCHED:
                return known[host]
            doubtful = host in still_to_come or _is_misspelt(host, task_vars["hostvars"][host].keys())
            return HostOutcome.PENDING if doubtful else HostOutcome.UNTOUCHED

        return {host: outcome(host).value for host in fleet}


def _is_misspelt(host: str, names: Collection[str]) -> bool:
    """No task has checked a host that the run leaves out, and a typo there would read as "no instances"."""
    try:
        check_spelling(names, public_variables())
    except FleetError as error:
        Display().warning(f"{host}: {error}")
        return True
    return False
