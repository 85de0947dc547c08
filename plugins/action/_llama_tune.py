"""Check what is asked on the controller, follow the measurements, and show them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._tuning.request import read_names, read_request
from ..module_utils._tuning.summary import summary
from ..plugin_utils._actions import FollowingAction, say


class ActionModule(FollowingAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if args["state"] == "absent":
            # A result outlives its instance, so any name will do.
            return super().act({"state": "absent", "names": read_names(args["names"], None)}, task_vars)
        known = {instance["name"] for instance in args["instances"]}
        for host in task_vars["ansible_play_hosts_all"] if args["names"] else []:
            theirs = task_vars["hostvars"][host].get("llama_server_instances")
            known |= set(map(str, theirs)) if isinstance(theirs, Mapping) else set()
        request = read_request(args, args["instances"], read_names(args["names"], known))
        call = {**request, "state": "present", "cards": args["cards"], "host": args["host"], "poll_seconds": 10}
        call["start_timeouts"] = {instance["name"]: instance["start_timeout"] for instance in args["instances"]}
        result = super().act(call, task_vars)
        if not (result.get("failed") or args.get("quiet")):
            _show(result, task_vars["inventory_hostname"])
        return result


def _show(result: Mapping[str, Any], host: str) -> None:
    for name, neighbours in result["due"].items():
        say(f"{name} on {host} would be measured, with {', '.join([name, *neighbours])} out of service.")
    for name, record in result["instances"].items():
        say(summary(f"{name} on {host}", record))
