"""Fail with the doctor's explanation of a card that the driver does not run."""

from __future__ import annotations

from typing import Any

from ..module_utils._doctor.unusable_card import explain_unusable_card
from ..plugin_utils._actions import Action


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        return {"failed": True, "msg": explain_unusable_card(args["gpu"], args["settings"])}
