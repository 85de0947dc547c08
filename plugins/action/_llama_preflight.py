"""Check the instances, their cards, ports and local models. That needs no build, and changes nothing."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._servers import ServersAction, note_pending


class ActionModule(ServersAction):
    def act(self) -> Mapping[str, object]:
        cards_wait = note_pending(self.variables)
        wanted = self.read_inventory(driver_to_come=self.args["driver_to_come"] or cards_wait)
        if not wanted.servers:
            return {}
        return self.call("_llama_inspect", wanted, models_dir=self.args["inventory"]["models_dir"])
