"""Plan the gateway on the controller, and hand the plan to the module. Keys never enter a registered result."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from ansible.utils.display import Display

from ..module_utils._core.errors import FleetError
from ..module_utils._gateway.plan import plan_gateway
from ..plugin_utils._actions import Action, fallen_hosts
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
            call.update(asdict(plan), **_progress(args["fleet"], task_vars))
        result: dict[str, Any] = self._execute_module(module_args=call, task_vars=task_vars)
        return result


def _progress(fleet: Collection[str], task_vars: dict[str, Any]) -> dict[str, list[str]]:
    """The hosts whose servers may not be as the inventory says, and those that this run can say nothing of."""
    fallen, lagging, unseen = fallen_hosts(task_vars), [], []
    for host in fleet:
        variables = task_vars["hostvars"][host]
        if any(variables.get(name, {}).get("applied") for name in ("__llama_server_run", "__llama_server_turn")):
            continue
        # A plan that was not applied waits for a reboot, or failed, perhaps in an earlier play.
        planned = "__llama_server_plan" in variables and not variables["__llama_server_plan"].get("skipped")
        if host in fallen or planned or _is_misspelt(host, variables.keys()):
            lagging.append(host)
        else:
            unseen.append(host)
    return {"lagging": lagging, "unseen": unseen}


def _is_misspelt(host: str, names: Collection[str]) -> bool:
    """No task has checked a host that the run leaves out, and a typo there would read as "no instances"."""
    try:
        check_spelling(names, public_variables())
    except FleetError as error:
        Display().warning(f"{host}: {error}")
        return True
    return False
