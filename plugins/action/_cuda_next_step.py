"""Name the toolchain's next step, with its changes. A plan looks as far ahead as the package lists allow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from ..module_utils._cuda.changes import toolchain_changes
from ..module_utils._cuda.steps import ToolchainStep
from ..module_utils._driver.changes import REPOSITORY
from ..module_utils._model.change import Action, Change, as_dicts
from ..plugin_utils._run.actions import FleetAction
from ..plugin_utils._run.outcomes import cards_wait
from ..plugin_utils._run.plans import PIP


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        # An order has the cards and the driver in it, and may be another host's.
        gpu = self.gpu if self.args["order"] else self.planned_gpu
        call = {**self.args, "gpu": gpu, "driver_waits": cards_wait(self.variables)}
        if (result := self.try_module(None, call)).get("failed"):
            return result
        first = list[Change]()
        if planner := self.planner:
            if result["step"] == "nvidia_repository" and (offers := self._offers(result)):
                result = self.call_module("gpufleet.lab._cuda_next_step", {**call, "offers": offers})
            elif result["step"] == "nvidia_repository":
                first = [*planner.key_tools(), Change(Action.CONFIGURE, REPOSITORY, "the toolkit is looked for there")]
            if result["step"] == "conda":
                first = planner.packages(PIP, "pip fetches the conda installer")
        changes = toolchain_changes(cast(ToolchainStep, result), bool(planner and planner.draft.driver_guessed))
        due = result["step"] != "ready" and not self._task.check_mode
        return {**result, "due": due, "changes": as_dicts([*first, *changes])}

    def _offers(self, step: Mapping[str, Any]) -> object:
        question = {"question": "offers", "repository": step["plan"]["toolkit"]["repository"]}
        return self.call_module("gpufleet.lab._cuda_packages_info", question)["answer"]
