"""Add changes, or missing packages, to a host's plan."""

from __future__ import annotations

from typing import Any

from ..module_utils._model.change import Change
from ..plugin_utils._plans import PlanAction


class ActionModule(PlanAction):
    def preview(self, args: dict[str, Any]) -> None:
        self.add(map(Change.from_json, args.get("changes", [])))
        if args.get("packages"):
            self.add_packages(args["packages"], args["reason"])
