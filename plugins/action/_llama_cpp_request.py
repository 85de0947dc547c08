"""Check what a host asks of its build, before its driver is known, and say how to fetch the source."""

from __future__ import annotations

from typing import Any

from ..module_utils._build.request import read_source
from ..module_utils._core.errors import FleetError
from ..module_utils._cuda.plan import refuse_under_any_driver
from ..plugin_utils._actions import Action


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        name = task_vars["inventory_hostname"]
        build_host = args["build_host"] or name
        if build_host not in (name, "localhost", *task_vars["groups"]["all"]):
            raise FleetError(f"llama_cpp_build_host: '{build_host}' is not a host of the inventory. Add it.")
        if not args["cache_dir"] and (build_host != name or args["one_binary"]):
            raise FleetError("llama_cpp_cache_dir is empty, and a shared build has to pass through it. Name a folder.")
        refuse_under_any_driver(args["gpu"], args["overrides"])
        return read_source(args["source"], args["downloads"])
