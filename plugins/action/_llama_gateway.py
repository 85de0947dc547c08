"""Plan the gateway on the controller, and hand the plan to the module. Keys never enter a registered result."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from ansible.utils.display import Display

from ..module_utils._gateway.plan import plan_gateway
from ..plugin_utils._actions import Action, fallen_hosts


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
    """The hosts whose servers this run failed to bring to the inventory's state, and those it can say nothing of."""
    fallen, lagging, unseen = fallen_hosts(task_vars), [], []
    for host in fleet:
        variables = task_vars["hostvars"][host]
        if any(variables.get(name, {}).get("applied") for name in ("__llama_server_run", "__llama_server_turn")):
            continue
        # A host that is switched off never got as far as its plan.
        plan = variables.get("__llama_server_plan")
        if plan is not None and (host in fallen or plan.get("held")):
            lagging.append(host)
        else:
            unseen.append(host)
    return {"lagging": lagging, "unseen": unseen}
