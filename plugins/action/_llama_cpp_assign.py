"""Decide where this host's build comes from, and say so."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._build.assignment import Origin
from ..module_utils._build.changes import build_changes, is_proven, reason_of
from ..plugin_utils._actions import FleetAction, is_summarised, say
from ..plugin_utils._builds import assignment_of, refuse_unlike_sources
from ..plugin_utils._loans import read_loans
from ..plugin_utils._summary import PROGRESS


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        refuse_unlike_sources(self.host, read_loans(self._templar))
        # A host that cannot wait for another's compile plans alone, with the controller's cache.
        member, assignment = assignment_of(
            self.host, self.variables["ansible_play_batch"] if self.in_lockstep else [self.host]
        )
        if assignment.origin is not Origin.OWN or not is_summarised():
            say("\n".join(f"{PROGRESS} {self.host}: {reason}" for reason in assignment.reasons))
        unproven = assignment.origin is not Origin.NONE and not is_proven(member, assignment)
        return {
            **vars(assignment),
            "origin": assignment.origin.value,
            "reason": reason_of(member, assignment),
            "hardware": member.hardware,
            "has_work": bool(build_changes(member, assignment) or assignment.shares or unproven),
        }
