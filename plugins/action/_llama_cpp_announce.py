"""Tell the hosts that wait for this one's compile which build it has given."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._actions import FleetAction
from ..plugin_utils._builds import COMPILED


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        COMPILED.publish(self.host, self.args["fingerprint"])
        return {}
