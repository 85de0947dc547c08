"""Give the fingerprint of the build that a leader has compiled."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.errors import FleetError
from ..plugin_utils._actions import FleetAction
from ..plugin_utils._builds import COMPILED


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        if not (name := COMPILED.read().get(leader := self.args["leader"])):
            raise FleetError(
                f"The build for this host failed in the tasks of {leader}. The build in service is untouched."
            )
        return {"fingerprint": name}
