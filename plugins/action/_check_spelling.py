"""Refuse variables that are misspelt, misplaced or misread, and tags that are misspelt."""

from __future__ import annotations

from collections.abc import Mapping

from ansible.utils.display import Display

from ..module_utils._core.errors import FleetError, all_errors
from ..plugin_utils._inventory.misplaced import (
    check_indentation,
    check_other_names,
    check_strangers,
    check_texts,
)
from ..plugin_utils._inventory.repeated_keys import check_repeated_keys
from ..plugin_utils._inventory.spelling import check_file_names, check_spelling, check_tags
from ..plugin_utils._inventory.typed import BLIND, knows_origins
from ..plugin_utils._run.actions import FleetAction

_CHECKS = (check_spelling, check_file_names, check_repeated_keys, check_indentation, check_other_names, check_texts)


class ActionModule(FleetAction):
    ARGUMENTS = {"tags": {"type": "list"}, "only_warn": {"type": "bool"}}

    def act(self) -> Mapping[str, object]:
        warnings = list[str]()
        try:
            with all_errors() as check:
                for look in _CHECKS:
                    with check():
                        look(self.variables)
                with check():
                    check_tags(self.args.get("tags", []))
                warnings = check_strangers(self.variables)
        except FleetError as error:
            if not self.args.get("only_warn"):
                raise
            warnings = [f"{self.host}: {error}"]
        for warning in [*warnings, *[BLIND] * (not knows_origins())]:
            Display().warning(warning)
        return {}
