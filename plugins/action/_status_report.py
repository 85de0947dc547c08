"""Print the status of every host of the play, and write it as JSON on the controller."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime

from ..plugin_utils._reports.output import write_json
from ..plugin_utils._reports.status import STATUSES, as_tables, build_status
from ..plugin_utils._run.actions import AS_TYPED, FleetAction, say


class ActionModule(FleetAction):
    ARGUMENTS = {"file": AS_TYPED}

    def act(self) -> Mapping[str, object]:
        if not (hosts := STATUSES.collect(self.variables, self.in_lockstep)):
            return {}
        report = build_status(hosts, datetime.now().astimezone().isoformat(" ", "seconds"))
        say(f"\n{as_tables(report)}")
        if self.args["file"]:
            write_json(self.args["file"], report, "gpufleet_status_file")
        return {"is_report": True}
