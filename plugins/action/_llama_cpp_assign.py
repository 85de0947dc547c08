"""Decide where this host's build comes from, and say so."""

from __future__ import annotations

from typing import Any

from ..module_utils._build.assignment import Origin
from ..module_utils._build.changes import build_changes, is_proven
from ..plugin_utils._actions import Action, say
from ..plugin_utils._builds import assignment_of


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        name = task_vars["inventory_hostname"]
        # A host that cannot wait for another's compile plans alone, with the controller's cache.
        member, assignment = assignment_of(name, task_vars["ansible_play_batch"] if self.in_lockstep else [name])
        say("\n".join(f"{name}: {reason}" for reason in assignment.reasons))
        unproven = assignment.origin is not Origin.NONE and not is_proven(member, assignment)
        return {
            **vars(assignment),
            "origin": assignment.origin.value,
            "hardware": member.hardware,
            "has_work": bool(build_changes(member, assignment) or assignment.shares or unproven),
        }
