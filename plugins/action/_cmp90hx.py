"""The steps of the cmp90hx role. A plan takes them on the driver that the nvidia_driver role would leave."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._model.change import as_dicts
from ..module_utils._plan.unlock import preview_cmp90hx, preview_cmp90hx_removal, step_once_read
from ..plugin_utils._run.actions import StepAction
from ..plugin_utils._run.outcomes import own_run
from ..plugin_utils._run.plans import Planner

_STARTING = "The CMP 90HX boot services are still at work. The run waits for them, and may do less."


class ActionModule(StepAction):
    ARGUMENTS = {
        "settings": {"type": "dict"},
        "status": {"type": "dict"},  # the result of the step `look`
        "tools": {"type": "list"},
        "may_reboot": {"type": "bool"},
        "folder": {"type": "str"},
    }
    STEPS = {"look": ("settings",), "compare": ("settings", "status", "tools", "may_reboot"), "run": ("folder",)}

    def step_look(self) -> Mapping[str, object]:
        call = {"gpu": self.planned_gpu, "settings": self.args["settings"]}
        return self.try_module("gpufleet.lab._cmp90hx_status", call)

    def step_compare(self) -> Mapping[str, object]:
        """Put the role's changes into a plan, in which its other tasks are then not due."""
        settings, status = self.args["settings"], self.args["status"]
        if not self.planner:
            return {"due": True}
        if not settings["present"]:
            return {"due": False, "changes": as_dicts(preview_cmp90hx_removal(status["record"]))}
        return {"due": False, **self._planned(self.planner, settings, status)}

    def _planned(self, planner: Planner, settings: Any, status: Any) -> dict[str, object]:
        gpu, step = self.planned_gpu, status
        with own_run(self.variables) as run:
            reboots = self.args["may_reboot"] and any(one["reboot"] for one in run.waiting + status["waiting"])
        # The role looks again once the stock driver runs.
        if status["step"] == "ready" and (reboots or gpu["driver"]["state"] != self.gpu["driver"]["state"]):
            later = step_once_read(gpu, settings, status["record"], reboots)
            step = later if later["step"] == "install" else status
        preview = preview_cmp90hx(gpu, settings, step, certain=step is status)
        tools = [*self.args["tools"], *status["headers"]] if step["step"] == "install" else []
        changes = planner.packages(tools, "cmp90hx_pwner needs them", step is status) + preview.changes
        with planner.editing() as draft:
            draft.gpu = preview.gpu
        with own_run(self.variables) as run:
            run.waiting_by_role["cmp90hx"] = status["waiting"] if reboots else preview.waiting
        return {"changes": as_dicts(changes), "notes": [_STARTING] * bool(gpu["unlock"]["cmp90hx"]["starting"])}

    def step_run(self) -> Mapping[str, object]:
        """Install the patched driver, or without a `status` remove it."""
        status = self.args.get("status")
        call = {"folder": self.args["folder"], "cards": status and status["cards"]}
        changes = preview_cmp90hx(self.gpu, self.args["settings"], status, certain=True).changes if status else []
        return {**self.follow(call, "gpufleet.lab._cmp90hx_run"), "changes": as_dicts(changes)}
