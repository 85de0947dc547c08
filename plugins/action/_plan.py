"""Begin a host's plan, note where the run would stop, and show the plans of all hosts."""

from __future__ import annotations

import shutil
from collections.abc import Mapping

from ..module_utils._plan.screen import as_screen
from ..plugin_utils._reports.output import write_json
from ..plugin_utils._run.actions import StepAction, say
from ..plugin_utils._run.outcomes import own_run
from ..plugin_utils._run.plans import Draft
from ..plugin_utils._run.stores import DRAFTS


class ActionModule(StepAction):
    ARGUMENTS = {"failure": {"type": "dict"}, "file": {"type": "str"}}
    STEPS = {"begin": (), "stop": ("failure",), "report": ("file",)}

    def step_begin(self) -> Mapping[str, object]:
        DRAFTS.publish(self.host, Draft())
        return {}

    def step_stop(self) -> Mapping[str, object]:
        """Note that the run would fail here. A gateway then keeps its routes to the host."""
        failure = self.args["failure"]
        messages = [*self.take_deferred_errors(), *(failure.get("argument_errors") or [str(failure.get("msg"))])]
        with DRAFTS.edit() as drafts:
            plan = drafts[self.host].plan
            plan.error = "\n".join(dict.fromkeys("\n".join(filter(None, (plan.error, *messages))).splitlines()))
        with own_run(self.variables) as run:
            run.outcome = run.outcome.after_failure
        return {}

    def step_report(self) -> Mapping[str, object]:
        everyone = self.variables["ansible_play_hosts_all"]
        with DRAFTS.edit() as drafts:
            # A build host may be outside the play.
            plans = {str(host): drafts.pop(host, Draft()).plan for host in dict.fromkeys([*everyone, *drafts])}
        for host in set(everyone) - set(self.variables["ansible_play_hosts"]):
            plans[host].error = "The connection was lost while the plan was made, so this host's is incomplete."
        say(as_screen(plans, max(shutil.get_terminal_size((120, 0)).columns, 60)))
        if self.args["file"]:
            hosts = {host: plan.as_json() for host, plan in plans.items()}
            write_json(self.args["file"], {"format": 1, "hosts": hosts}, "gpufleet_plan_file")
        return {"is_report": True}
