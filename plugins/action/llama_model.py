"""Pass a model on as it was typed, and follow its download."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.inputs import as_secret
from ..plugin_utils._actions import FleetAction
from ..plugin_utils._typed import as_typed


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        as_secret(self.args.get("hf_token"), "hf_token")
        return self.follow({**self.args, **({"name": as_typed(self.args["name"])} if "name" in self.args else {})})
