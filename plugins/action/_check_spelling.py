"""Refuse a variable that is one typo away from a role's own."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._actions import Action
from ..plugin_utils._spelling import check_spelling, public_variables, strangers


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        check_spelling(task_vars.keys(), known := public_variables())
        for warning in strangers(task_vars.keys(), known):
            Display().warning(warning)
        return {}
