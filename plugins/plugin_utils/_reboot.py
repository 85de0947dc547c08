"""The check that comes before a host joins the reboot queue, and again before its turn."""

from __future__ import annotations

from ..module_utils._model.outcome import HostRun
from ..module_utils._reboot.guard import describe_controller
from ._actions import FleetAction


class GuardedAction(FleetAction):
    def objection(self, run: HostRun, note_attempt: bool = False) -> str | None:
        arguments = {"gpu": self.args["gpu"], "waiting": run.waiting, "controller": describe_controller()}
        result = self.call_module("gpufleet.lab._reboot_guard", {**arguments, "note_attempt": note_attempt})
        objection: str | None = result["objection"]
        return objection
