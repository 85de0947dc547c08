"""Note and list what a host waits for. That fails it while a card is unusable, or if a reboot was to cure it."""

from __future__ import annotations

from collections.abc import Mapping

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._core.errors import FleetError
from ..module_utils._reboot.report import describe_waiting
from ..plugin_utils._reports.summary import Section
from ..plugin_utils._run.actions import StepAction, say_last
from ..plugin_utils._run.outcomes import own_run
from ..plugin_utils._run.stores import CURRENT_GATEWAYS
from ..plugin_utils._subjects.loans import value_of


class ActionModule(StepAction):
    ARGUMENTS = {
        "role": {"type": "str"},
        "entries": {"type": "list", "elements": "dict"},
        "ends_the_run": {"type": "bool"},
        "after_reboot": {"type": "bool"},
    }
    STEPS = {"note": ("role", "entries"), "report": ()}

    def step_note(self) -> Mapping[str, object]:
        """Note what a role waits for, in place of what it noted before. It then gets to look again after a reboot."""
        with own_run(self.variables) as run:
            run.waiting_by_role[self.args["role"]] = self.args["entries"]
        return {}

    def step_report(self) -> Mapping[str, object]:
        with own_run(self.variables) as run:
            report = describe_waiting(self.host, run, self._task.check_mode)
        left_out = self._gateways_left_out() if self.args.get("ends_the_run") else []
        if not run.waiting:
            return say_last(Section.WAITS, "\n".join(left_out))
        if self.args.get("after_reboot"):
            raise FleetError(f"The reboot did not help. {report}")
        if run.cards_wait and not self._task.check_mode:
            raise FleetError(report)
        return say_last(Section.WAITS, "\n".join([report, *left_out]))

    def _gateways_left_out(self) -> list[str]:
        """Name the gateways that the run has not updated. Unless hosts wait for each other, one may be to come."""
        in_play = self.variables["ansible_play_hosts"]
        if self.host != in_play[0] or self._task.check_mode:
            return []
        done = [*CURRENT_GATEWAYS.read(), *([] if self.in_lockstep else in_play)]
        return [
            f"The gateway on {host} was not part of this run. It keeps its earlier keys and routes, so a key that "
            f"you have revoked works there until a run includes it."
            for host in self.variables["groups"]["all"]
            if host not in done and self._has_gateway(host)
        ]

    def _has_gateway(self, host: str) -> bool:
        enabled, state = (
            value_of(self.variables["hostvars"], host, f"llama_gateway_{name}") for name in ("enabled", "state")
        )
        return state != "absent" and (state is not None if enabled is None else boolean(enabled, strict=False))
