"""Give the host its programs and keys for the tunnel, and tell the lenders what its heads need."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._loans import BORROWERS, Borrower
from ..plugin_utils._servers import ServersAction


class ActionModule(ServersAction):
    def act(self) -> Mapping[str, object]:
        result = self.call_module("gpufleet.lab._llama_tunnel", {key: self.args[key] for key in ("ends", "files")})
        heads = [server for server in self.read_inventory(driver_to_come=True).servers if server.lenders]
        environments = {server.name: server.environment for server in heads}
        BORROWERS.publish(self.host, Borrower(result.pop("authority"), environments, result.pop("variants_in_use")))
        # In a plan, the variable ansible_check_mode is false.
        return {**result, "is_blocked": any(result["lacks"].values()) and not self._task.check_mode}
