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
            call.update(asdict(plan), lagging=_lagging(args["fleet"], task_vars))
        result: dict[str, Any] = self._execute_module(module_args=call, task_vars=task_vars)
        return result


def _lagging(fleet: Collection[str], task_vars: dict[str, Any]) -> list[str]:
    """Hosts that this run reached and failed on. One that is switched off never got as far as its plan."""
    reached = (host for host in fallen_hosts(task_vars) if "__llama_server_plan" in task_vars["hostvars"][host])
    return [host for host in reached if host in fleet]
