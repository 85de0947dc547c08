"""Check the instances, their cards, ports and local models. That needs no build, and changes nothing."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..module_utils._core import paths
from ..module_utils._core.errors import FleetError
from ..plugin_utils._ignored_cards import warn_of_unmatched_cards
from ..plugin_utils._lending import LendingAction
from ..plugin_utils._servers import note_pending


class ActionModule(LendingAction):
    def act(self) -> Mapping[str, object]:
        driver_to_come = note_pending(self.variables) or self.args["driver_to_come"]
        wanted = self.read_inventory(driver_to_come)
        warn_of_unmatched_cards(self.variables, self.inventory["ignored_cards"])
        lends = self._check_loans(driver_to_come)
        if (
            (lends or wanted.servers)
            and self.args["builds_go"]
            and Path(self.args["program"]).is_relative_to(paths.BUILDS)
        ):
            raise FleetError(
                "llama_cpp_state is absent, and the instances run the build that it would delete. "
                "Set llama_server_state: absent too, or give llama_server_binary a build of your own."
            )
        ends = {"ends": [*["head"] * any(server.lenders for server in wanted.servers), *["worker"] * lends]}
        if not (wanted.servers or (wanted.is_unset and self.args["gpu"].get("services", {}).get("instances"))):
            return ends
        result = self.call("_llama_inspect", wanted, models_dir=self.models_dir)
        return result if result.get("failed") else {**self.lacking(wanted, result), **ends}

    def _check_loans(self, driver_to_come: bool) -> bool:
        """Gives whether this host lends any card."""
        if not (loans := self.settings(driver_to_come).loans):
            return False
        self.lent(driver_to_come)
        self.worker_settings()
        for loan in loans:
            self.place_for(loan.head)
        return True
