"""Follow downloads and conversions."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._actions import FollowingAction
from ..plugin_utils._servers import ServersAction


class ActionModule(FollowingAction, ServersAction):
    def act(self) -> Mapping[str, object]:
        servers = self.arguments(self.read_inventory(driver_to_come=True))
        own = {"models": self.args["models"], "converter": self.args["converter"], "folder": self.models_dir}
        if not self.args["binary"]:
            servers["named_binaries"] = {}
        return self.follow({**servers, **self.hub_arguments, **own})
