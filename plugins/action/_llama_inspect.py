"""Compare the instances with the inventory. If nothing is due, get an answer from each."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import asdict

from ..module_utils._model.outcome import HostOutcome
from ..module_utils._models.spec import uploads_of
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
        # Not from the module, which hides every piece of text that equals an API key.
        missing = list(itertools.compress(wanted.model_files, result.pop("model_is_missing")))
        return {
            **result,
            "serves": bool(wanted.servers),
            "missing_models": [asdict(file) for file in missing],
            "uploads": [{"src": src, "dest": dest} for file in missing for src, dest in uploads_of(file)],
        }
