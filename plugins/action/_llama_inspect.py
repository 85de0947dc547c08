"""Compare the instances with the inventory. If nothing is due, get an answer from each."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._model.outcome import HostOutcome
from ..plugin_utils._servers import ServersAction, note_outcome, note_pending, outcome_of


class ActionModule(ServersAction):
    def act(self) -> Mapping[str, object]:
        wanted = self.read_inventory(driver_to_come=note_pending(self.variables))
        # A server that runs on the old driver goes on working. Once stopped, it could not get its cards back.
        if wanted.waits_for_driver:
            return {"due": False}
        files = self.args["files"] if wanted.servers else {}
        result = self.call("_llama_inspect", wanted, models_dir=self.args["inventory"]["models_dir"], files=files)
        if result.get("failed"):
            note_outcome(self.variables, outcome_of(result))
            if not result.get("applied"):
                self.point_back()
            return result
        if self._task.check_mode or not result["due"]:
            note_outcome(self.variables, HostOutcome.CONVERGED)
        lacking = self.lacking(wanted, result)
        return {**(result if result["due"] else self.shown(result, wanted)), **lacking, "serves": bool(wanted.servers)}
