"""Decide where this host's build would come from."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions import Action
from ..plugin_utils._builds import assignment_of


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        _, assignment = assignment_of(task_vars["inventory_hostname"], task_vars["ansible_play_batch"])
        return {**vars(assignment), "origin": assignment.origin.value}
