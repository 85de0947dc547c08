"""Check what a host asks of its build, before its driver is known, and read which builds it has."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._build.member import hardware_so_far
from ..module_utils._build.request import read_source
from ..module_utils._core.errors import FleetError
from ..module_utils._cuda.plan import refuse_under_any_driver
from ..plugin_utils._patches import PatchingAction


class ActionModule(PatchingAction):
    def act(self) -> Mapping[str, object]:
        build_host = self.args["build_host"] or self.host
        if build_host not in (self.host, "localhost", *self.variables["groups"]["all"]):
            raise FleetError(f"llama_cpp_build_host: '{build_host}' is not a host of the inventory. Add it.")
        if not self.args["cache_dir"] and (build_host != self.host or self.args["one_binary"]):
            raise FleetError("llama_cpp_cache_dir is empty, and a shared build has to pass through it. Name a folder.")
        if self.args["one_binary"] and not self.in_lockstep and len(self.variables["ansible_play_batch"]) > 1:
            raise FleetError(
                "llama_cpp_one_binary needs the hosts to wait for each other, which only the strategy linear does. "
                "Use that strategy, or set llama_cpp_one_binary: false."
            )
        refuse_under_any_driver(self.args["gpu"], self.args["overrides"])
        source = read_source(self.args["source"], self.args["downloads"])
        hardware = hardware_so_far(self.args["gpu"], self.args["overrides"].get("ignored_cards"))
        result = self.follow({**self.args["options"], "source": source["build"], "hardware": hardware})
        return {**result, "source": source}
