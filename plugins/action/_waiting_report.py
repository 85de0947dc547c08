"""List what the host waits for. That is a failure while a card cannot be used, or if a reboot was to cure it."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.errors import FleetError
from ..module_utils._reboot.report import describe_waiting
from ..plugin_utils._actions import Action, say_last
from ..plugin_utils._run import own_run
from ..plugin_utils._summary import Section


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        with own_run(self.variables) as run:
            report = describe_waiting(self.host, run, self._task.check_mode)
        if not run.waiting:
            return {}
        if self.args.get("after_reboot"):
            raise FleetError(f"The reboot did not help. {report}")
        if run.cards_wait and not self._task.check_mode:
            raise FleetError(report)
        return say_last(Section.WAITS, report)
