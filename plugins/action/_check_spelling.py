"""Refuse a variable that is one typo away from a role's own."""

from __future__ import annotations

from collections.abc import Mapping

from ansible.utils.display import Display

from ..module_utils._core.errors import FleetError
from ..plugin_utils._actions import Action
from ..plugin_utils._spelling import check_spelling, public_variables, strangers


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        known = public_variables()
        try:
            check_spelling(self.variables.keys(), known)
        except FleetError as error:
            if not self.args.get("only_warn"):
                raise
            Display().warning(f"{self.host}: {error}")
        for warning in strangers(self.variables.keys(), known):
            Display().warning(warning)
        return {}
