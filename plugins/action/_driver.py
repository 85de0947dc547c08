"""The steps of the nvidia_driver role. `settings` are the role's variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._driver.changes import REPOSITORY
from ..module_utils._model.change import Change, as_dicts
from ..plugin_utils._run.actions import StepAction
from ..plugin_utils._run.plans import Planner


class ActionModule(StepAction):
    ARGUMENTS = {"settings": {"type": "dict"}, "done": {"type": "list"}, "job": {"type": "dict"}}
    STEPS = {"compare": ("settings", "done"), "change": ("job",), "explain": ("settings",)}

    def step_compare(self) -> Mapping[str, object]:
        """Return the driver's next step with its changes. A plan gets the changes of all steps, and none to take."""
        call = {"gpu": self.gpu, "settings": self.args["settings"], "done": self.args["done"]}
        result = self.try_module("gpufleet.lab._driver_next_step", {**call, "plans": bool(self.planner)})
        if self.planner and not result.get("failed"):
            result |= self._planned(self.planner, result)
        return {**result, "due": result.get("step") != "ready" and not self._task.check_mode}

    def _planned(self, planner: Planner, found: dict[str, Any]) -> dict[str, object]:
        changes = []
        for change in map(Change.from_json, found["changes"]):
            changes += [*(planner.key_tools(change.certain) if change.subject == REPOSITORY else []), change]
        with planner.editing() as draft:
            draft.gpu, draft.built_for, draft.driver_guessed = found.pop("gpu"), found["built_for"], found["guessed"]
            draft.packages.update(found["headers"])
        return {"changes": as_dicts(changes)}

    def step_change(self) -> Mapping[str, object]:
        return self.follow({"step": self.args["job"], "host": self.gpu["host"]}, "gpufleet.lab._driver_change")

    def step_explain(self) -> Mapping[str, object]:
        """Fail with the doctor's explanation of a card that the driver does not run."""
        # Here, since Ansible compiles an action's imports anew in every run.
        from ..module_utils._doctor.unusable_card import explain_unusable_card

        raise FleetError(explain_unusable_card(self.gpu, self.args["settings"]) or "A card has no driver.")
