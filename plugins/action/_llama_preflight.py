"""Check the instances, their cards, ports and local models. That needs no build, and changes nothing."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..module_utils._core import paths
from ..module_utils._core.errors import FleetError
from ..plugin_utils._ignored_cards import warn_of_unmatched_cards
from ..plugin_utils._servers import ServersAction, note_pending


class ActionModule(ServersAction):
    def act(self) -> Mapping[str, object]:
        cards_wait = note_pending(self.variables)
        wanted = self.read_inventory(driver_to_come=self.args["driver_to_come"] or cards_wait)
        warn_of_unmatched_cards(self.variables, self.inventory["ignored_cards"])
        if not wanted.servers:
            return {}
        if self.args["builds_go"] and Path(self.args["program"]).is_relative_to(paths.BUILDS):
            raise FleetError(
                "llama_cpp_state is absent, and the instances run the build that it would delete. "
                "Set llama_server_state: absent too, or give llama_server_binary a build of your own."
            )
        result = self.call("_llama_inspect", wanted, models_dir=self.models_dir)
        return result if result.get("failed") else self.lacking(wanted, result)
