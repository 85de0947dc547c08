"""Fail with the doctor's explanation of a card that the driver does not run."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._doctor.unusable_card import explain_unusable_card
from ..plugin_utils._actions import FleetAction


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        return {"failed": True, "msg": explain_unusable_card(self.args["gpu"], self.args["settings"])}
