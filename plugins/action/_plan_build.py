"""Plan how a build gets to this host and into service."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils._build.assignment import Origin
from ..module_utils._build.changes import build_changes
from ..module_utils._model.change import Action
from ..plugin_utils._build_cache import BuildCache
from ..plugin_utils._builds import assignment_of
from ..plugin_utils._plans import PlanAction


class ActionModule(PlanAction):
    def preview(self) -> None:
        member, assignment = assignment_of(self.host, self.variables["ansible_play_batch"])
        # Whether a build that exists suits the host depends on the driver that it gets.
        certain = assignment.origin is Origin.COMPILE or not self.draft.driver_guessed
        for change in build_changes(member, assignment):
            if change.action is Action.COPY:
                size = BuildCache.at(member.cache_dir).size(assignment.build) if assignment.build else None
                self.add([replace(change, size=size, certain=certain)])
            elif change.action is Action.SWITCH:
                self.add([replace(change, certain=certain)])
