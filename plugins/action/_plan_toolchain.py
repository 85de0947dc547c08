"""Plan the cuda_toolchain role, as far as the package lists allow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from ..module_utils._cuda.steps import ToolchainStep
from ..module_utils._model.change import Action, Change
from ..module_utils._plan.driver import REPOSITORY
from ..module_utils._plan.toolchain import toolchain_changes
from ..plugin_utils._plans import PIP, PlanAction


class ActionModule(PlanAction):
    def preview(self) -> Mapping[str, object]:
        step = self._next_step(None)
        if step["step"] == "nvidia_repository" and (toolkit := step["plan"]["toolkit"]):
            if offers := self.ask("_cuda_packages_info", question="offers", repository=toolkit["repository"])["answer"]:
                step = self._next_step(offers)
            else:
                self.add_key_tools()
                self.add([Change(Action.CONFIGURE, REPOSITORY, "the toolkit is looked for there")])
        if step["step"] == "conda":
            self.add_packages(PIP, "pip fetches the conda installer")
        self.add(toolchain_changes(step, self.draft.driver_guessed))
        return {"plan": step["plan"]}

    def _next_step(self, offers: list[str] | None) -> ToolchainStep:
        return cast(ToolchainStep, self.ask("_cuda_next_step", **self.args, offers=offers))
