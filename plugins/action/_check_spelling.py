"""Refuse a variable that is one typo away from a role's own."""

from __future__ import annotations

from collections.abc import Mapping

from ansible.utils.display import Display

from ..plugin_utils._actions import Action
from ..plugin_utils._spelling import check_spelling, public_variables, strangers


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        check_spelling(self.variables.keys(), known := public_variables())
        for warning in strangers(self.variables.keys(), known):
            Display().warning(warning)
        return {}
