"""Plan the reboot, or say what the host is left waiting for."""

from __future__ import annotations

from ..module_utils._model.change import Action, Change
from ..module_utils._plan.projection import after_reboot
from ..module_utils._reboot.guard import describe_controller
from ..module_utils._reboot.queue import is_due
from ..plugin_utils._plans import PlanAction


class ActionModule(PlanAction):
    def preview(self) -> None:
        run, gpu = self.draft.run, self.gpu
        if not is_due(run):
            return
        cured = [entry for entry in run.waiting if entry["reboot"]]
        objection = "gpufleet_reboot is false"
        if self.args["allowed"]:
            guard = {"controller": describe_controller(), "built_for": self.draft.built_for}
            objection = self.ask("_reboot_guard", gpu=gpu, waiting=run.waiting, **guard)["objection"]
        with self.editing() as draft:
            if not objection:
                draft.plan.add([Change(Action.REBOOT, "the host", " ".join(entry["why"] for entry in cured))])
                draft.gpu = after_reboot(gpu)
                for entries in draft.run.waiting_by_role.values():
                    entries[:] = [entry for entry in entries if entry not in cured]
            draft.plan.waits += [f"{entry['why']} {entry['fix']}" for entry in draft.run.waiting]
            if objection and cured:
                draft.plan.waits.append(f"The run does not reboot the host, since {objection}.")
            if draft.run.cards_wait:
                draft.plan.waits.append("Its governor and instances are left as they are until a later run.")
