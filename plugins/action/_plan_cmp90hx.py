"""Plan the cmp90hx role, on the driver that the nvidia_driver role would leave."""

from __future__ import annotations

from typing import Any

from ..module_utils._plan.unlock import preview_cmp90hx, preview_cmp90hx_removal, step_once_read
from ..plugin_utils._plans import PlanAction


class ActionModule(PlanAction):
    def preview(self) -> None:
        gpu, settings = self.gpu, self.args["settings"]
        if gpu["unlock"]["cmp90hx"]["starting"]:
            self.add([], ["The CMP 90HX boot services are still at work. The run waits for them, and may do less."])
        status = self.ask("_cmp90hx_status", gpu=gpu, settings=settings)
        if not settings["present"]:
            self.add(preview_cmp90hx_removal(status["record"]))
            return
        step: Any = status
        reboots = self.args["may_reboot"] and any(one["reboot"] for one in self.draft.run.waiting + status["waiting"])
        # The role looks again once the stock driver runs.
        if status["step"] == "ready" and (reboots or gpu["driver"]["state"] != self.present_gpu["driver"]["state"]):
            later = step_once_read(gpu, settings, status["record"], reboots)
            step = later if later["step"] == "install" else status
        preview = preview_cmp90hx(gpu, settings, step, certain=step is status)
        if step["step"] == "install":
            self.add_packages([*self.args["tools"], *status["headers"]], "cmp90hx_pwner needs them", step is status)
        self.add(preview.changes)
        with self.editing() as draft:
            draft.gpu = preview.gpu
            draft.run.waiting_by_role["cmp90hx"] = status["waiting"] if reboots else preview.waiting
