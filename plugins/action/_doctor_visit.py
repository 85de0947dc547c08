"""Keep what the doctor saw of one host, for the report."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._reports.doctor import VISITS, examine
from ..plugin_utils._run.actions import FleetAction


class ActionModule(FleetAction):
    ARGUMENTS = {"visit": {"type": "dict", "required": True}}

    def act(self) -> Mapping[str, object]:
        # A mistake in this host's variables must fail this host, and not the one that writes the report.
        examine(self.args["visit"], {})
        VISITS.publish(self.host, self.args["visit"])
        return {}
