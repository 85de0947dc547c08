"""Plan the nvidia_driver role."""

from __future__ import annotations

from ..module_utils._core.errors import FleetError
from ..module_utils._doctor.unusable_card import explain_unusable_card
from ..module_utils._model.change import Change
from ..module_utils._plan.driver import REPOSITORY
from ..plugin_utils._plans import PlanAction


class ActionModule(PlanAction):
    def preview(self) -> None:
        found = self.ask("_driver_preview", gpu=self.gpu, settings=self.args["settings"])
        for change in map(Change.from_json, found["changes"]):
            if change.subject == REPOSITORY:
                self.add_key_tools(change.certain)
            self.add([change])
        self.add([], found["notes"])
        with self.editing() as draft:
            draft.gpu, draft.built_for, draft.driver_guessed = found["gpu"], found["built_for"], found["guessed"]
            draft.packages.update(found["headers"])
            draft.run.waiting_by_role["nvidia_driver"] = found["waiting"]
        if found["faulty"]:
            raise FleetError(explain_unusable_card(self.present_gpu, self.args["settings"]) or "A card has no driver.")
