"""Check what a host asks of its build, before its driver is known, and read which builds it has."""

from __future__ import annotations

from typing import Any

from ..module_utils._build.member import hardware_so_far
from ..module_utils._build.request import read_source
from ..module_utils._core.errors import FleetError
from ..module_utils._cuda.plan import refuse_under_any_driver
from ..plugin_utils._patches import PatchingAction


class ActionModule(PatchingAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        name = task_vars["inventory_hostname"]
        build_host = args["build_host"] or name
        if build_host not in (name, "localhost", *task_vars["groups"]["all"]):
            raise FleetError(f"llama_cpp_build_host: '{build_host}' is not a host of the inventory. Add it.")
        if not args["cache_dir"] and (build_host != name or args["one_binary"]):
            raise FleetError("llama_cpp_cache_dir is empty, and a shared build has to pass through it. Name a folder.")
        if args["one_binary"] and not self.in_lockstep and len(task_vars["ansible_play_batch"]) > 1:
            raise FleetError(
                "llama_cpp_one_binary needs the hosts to wait for each other, which only the strategy linear does. "
                "Use that strategy, or set llama_cpp_one_binary: false."
            )
        refuse_under_any_driver(args["gpu"], args["overrides"])
        source = read_source(args["source"], args["downloads"])
        hardware = hardware_so_far(args["gpu"], args["overrides"].get("ignored_cards"))
        result = super().act({**args["options"], "source": source["build"], "hardware": hardware}, task_vars)
        return {**result, "source": source}
