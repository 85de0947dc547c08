"""Compare the governor in the facts with the variables, and name the tasks that have to run, if any."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..module_utils._cooling.compare import BINDING_FOLDER, BINDING_REQUIREMENT
from ..module_utils._cooling.plan import plan_cooling
from ..module_utils._cooling.state import unreadable_cards
from ..module_utils._model.change import Change
from ..plugin_utils._actions import FleetAction
from ..plugin_utils._governor import cooling_changes, pass_on_findings, python_of, warn_of_gaps


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        gpu, host = self.args["gpu"], self.host
        plan, found = plan_cooling(gpu, self.args["variables"]), gpu.get("cooling")
        warn_of_gaps(host, plan)
        changes = cooling_changes(plan, gpu)
        if not plan.config:
            return {"step": "absent" if changes and not plan.waits_for_driver else None, "state": None}
        # The facts may be from just after a boot or a driver's reload, so the host is asked again before that fails.
        if changes or unreadable_cards(found):
            binding = {"folder": str(BINDING_FOLDER), "requirement": BINDING_REQUIREMENT, "python": python_of(gpu)}
            due = {"restores_cards": plan.restores_cards, "binding": binding, "reason": _reason(changes)}
            return {"step": "present", "state": None, **due}
        if not self._task.check_mode:
            pass_on_findings(host, found)
        return {"step": None, "state": {key: value for key, value in found.items() if key != "installation"}}


def _reason(changes: Sequence[Change]) -> str:
    return changes[-1].reason if changes else "it could not read a card"
