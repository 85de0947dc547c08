"""Pass a model on as it was typed, and follow its download."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.inputs import as_secret
from ..plugin_utils._inventory.typed import as_typed
from ..plugin_utils._run.actions import FleetAction


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        as_secret(self.args.get("hf_token"), "hf_token")
        return self.follow({**self.args, **({"name": as_typed(self.args["name"])} if "name" in self.args else {})})
