"""Tell the other hosts what this one needs and has."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._build.member import Member
from ..plugin_utils._actions import FleetAction
from ..plugin_utils._builds import COMPILED, MEMBERS


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        MEMBERS.publish(self.host, Member(self.host, **self.args))
        COMPILED.publish(self.host, None)
        return {}
