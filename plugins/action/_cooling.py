"""The steps of the gpu_cooling role. `variables` are the role's, less their prefix."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._cooling.compare import BINDING_FOLDER, BINDING_REQUIREMENT, program_file
from ..module_utils._cooling.plan import plan_cooling
from ..module_utils._cooling.state import unreadable_cards
from ..module_utils._core import paths
from ..module_utils._core.wanted_files import wanted_file
from ..module_utils._model.change import Action, Change, as_dicts
from ..plugin_utils._run.actions import StepAction
from ..plugin_utils._run.outcomes import cards_wait
from ..plugin_utils._run.plans import PIP, Planner
from ..plugin_utils._subjects.governor import (
    cooling_changes,
    pass_on_findings,
    program,
    python_of,
    wanted_files,
    warn_of_gaps,
)


class ActionModule(StepAction):
    ARGUMENTS = {"variables": {"type": "dict"}, "drain_timeout": {"type": "int"}}
    STEPS = {"check": ("variables",), "compare": ("variables",), "install": (), "start": ("drain_timeout",)}

    def step_check(self) -> Mapping[str, object]:
        plan_cooling(self.gpu, self.args["variables"])
        return {}

    def step_compare(self) -> Mapping[str, object]:
        """Return the governor's changes, and as `due` the tasks that make them, if any have to run."""
        gpu = self.planned_gpu
        plan, found = plan_cooling(gpu, self.args["variables"]), gpu.get("cooling")
        warn_of_gaps(self.host, plan)
        changes = cooling_changes(plan, gpu)
        result = {"due": None, "state": None, "changes": as_dicts(changes)}
        if self.planner:
            waits = plan.wanted and cards_wait(self.variables)
            return {**result, "changes": [] if waits else as_dicts(self._with_side_effects(self.planner, changes))}
        if not plan.config:
            return {**result, "due": "absent" if changes and not plan.waits_for_driver else None}
        # The facts may be from just after a boot or a driver's reload, so the host is asked again before that fails.
        if changes or not found or unreadable_cards(found):
            binding = {"folder": str(BINDING_FOLDER), "requirement": BINDING_REQUIREMENT, "python": python_of(gpu)}
            return {**result, "due": "present", "restores_cards": plan.restores_cards, "binding": binding}
        if not self._task.check_mode:
            pass_on_findings(self.host, found)
        return {**result, "state": {key: value for key, value in found.items() if key != "installation"}}

    def _with_side_effects(self, planner: Planner, changes: list[Change]) -> list[Change]:
        actions, gpu = {change.action for change in changes}, self.planned_gpu
        if actions & {Action.INSTALL, Action.DOWNLOAD}:
            changes = planner.packages(PIP, "pip fetches NVIDIA's Python binding for the governor") + changes
        settings = (gpu.get("cooling") or {}).get("settings", {}).values()
        if Action.RESTART in actions and gpu.get("servers") and any(card["passive"] for card in settings):
            reason = "they do not serve while no governor runs"
            changes = [*changes, Change(Action.RESTART, "any instances on cards without a fan", reason, certain=False)]
        return changes

    def step_install(self) -> Mapping[str, object]:
        """Put the governor's files on the host. Without the role's variables, that is its program alone."""
        gpu, variables = self.gpu, self.args.get("variables")
        wanted = (
            wanted_files(plan_cooling(gpu, variables), gpu) if variables else [program_file(program(python_of(gpu)))]
        )
        files = [wanted_file(one.path, one.content, one.path != paths.COOLING_PROGRAM, one.mode) for one in wanted]
        result = self.call_module("gpufleet.lab._files", {"files": files})
        result.pop("invocation", None)
        return {**result, "is_minor": True}

    def step_start(self) -> Mapping[str, object]:
        result = self.try_module("gpufleet.lab._cooling_service", {"drain_timeout": self.args["drain_timeout"]})
        if result.get("state") and not self._task.check_mode:
            pass_on_findings(self.host, result["state"])
        return result
