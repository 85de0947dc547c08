"""Fail with all the errors that the checks before it have deferred."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.errors import FleetError
from ..plugin_utils._run.actions import FleetAction


class ActionModule(FleetAction):
    ARGUMENTS = {}

    def act(self) -> Mapping[str, object]:
        if errors := self.take_deferred_errors():
            gpu = self.variables["ansible_facts"].get("gpu") or {}
            if gpu.get("services", {}).get("gateway"):
                errors.append("Until that is put right, this host's gateway keeps its earlier keys, revoked ones too.")
            raise FleetError("\n".join(errors))
        return {}
