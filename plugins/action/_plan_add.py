"""Add changes, or missing packages, to a host's plan."""

from __future__ import annotations

from ..module_utils._model.change import Change
from ..plugin_utils._plans import PlanAction


class ActionModule(PlanAction):
    def preview(self) -> None:
        self.add(map(Change.from_json, self.args.get("changes", [])), self.args.get("notes", []))
        if self.args.get("packages"):
            self.add_packages(self.args["packages"], self.args["reason"])
