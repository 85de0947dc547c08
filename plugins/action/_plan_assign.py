"""Decide where this host's build would come from."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._actions import Action
from ..plugin_utils._builds import assignment_of


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        __, assignment = assignment_of(self.host, self.variables["ansible_play_batch"])
        return {**vars(assignment), "origin": assignment.origin.value}
