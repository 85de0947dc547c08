"""Refuse variables that are misspelt, misplaced or misread, and tags that are misspelt."""

from __future__ import annotations

from collections.abc import Mapping

from ansible.utils.display import Display

from ..module_utils._core.errors import FleetError
from ..plugin_utils._actions import Action
from ..plugin_utils._misplaced import check_indentation, check_strangers, check_texts
from ..plugin_utils._spelling import check_spelling, check_tags, public_variables


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        try:
            check_spelling(self.variables.keys(), public_variables())
            check_indentation(self.variables)
            check_texts(self.variables)
            warnings = check_strangers(self.variables)
        except FleetError as error:
            if not self.args.get("only_warn"):
                raise
            warnings = [f"{self.host}: {error}"]
        for warning in warnings:
            Display().warning(warning)
        check_tags(self.args.get("tags", []))
        return {}
