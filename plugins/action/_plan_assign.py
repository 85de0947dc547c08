"""Decide where this host's build would come from."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._actions import FleetAction
from ..plugin_utils._builds import assignment_of, refuse_unlike_sources
from ..plugin_utils._loans import read_loans


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        refuse_unlike_sources(self.host, read_loans(self._templar))
        __, assignment = assignment_of(self.host, self.variables["ansible_play_batch"])
        return {**vars(assignment), "origin": assignment.origin.value}
