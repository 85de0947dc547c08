"""Print the end of a service's log, on each host that has it."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.inputs import as_int
from ..plugin_utils._inventory.typed import as_typed
from ..plugin_utils._reports.access import Access
from ..plugin_utils._run.actions import AS_TYPED, say
from ..plugin_utils._subjects.operating import OperatingAction, refuse_unknown


class ActionModule(OperatingAction):
    ARGUMENTS = {"name": AS_TYPED, "lines": AS_TYPED}

    def act(self) -> Mapping[str, object]:
        name = str(as_typed(self.args["name"])).strip()
        lines = as_int(self.args["lines"], "gpufleet_logs_lines", 1, 10000)
        names = {host: [*overview["services"], *overview["models"]] for host, overview in self.fleet.items()}
        if not any(name in theirs for theirs in names.values()):
            known = {one for theirs in names.values() for one in theirs if "@" not in one}
            raise refuse_unknown("gpufleet_logs", name, known)
        if name in names[self.host]:
            access = Access.of(self._connection, self.variables)
            for log in self.call_module("gpufleet.lab._logs", {"name": name, "lines": lines})["logs"]:
                follow = access.on_host(f"sudo {log['follow']}").replace("ssh ", "ssh -t ", 1)
                say(f"== {name} on {self.host}\n{log['text'].rstrip() or '(empty)'}\n== To follow it: {follow}")
        return {"is_report": True}
