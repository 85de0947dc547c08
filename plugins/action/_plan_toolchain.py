"""Plan the cuda_toolchain role from its first step."""

from __future__ import annotations

from ..module_utils._plan.toolchain import toolchain_changes
from ..plugin_utils._plans import PIP, PlanAction


class ActionModule(PlanAction):
    def preview(self) -> None:
        if self.args["step"]["step"] == "conda":
            self.add_packages(PIP, "pip fetches the conda installer")
        self.add(toolchain_changes(self.args["step"], self.draft.driver_guessed))
