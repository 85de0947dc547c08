"""Tell the other hosts what this one needs and has."""

from __future__ import annotations

from typing import Any

from ..module_utils._build.member import Member
from ..plugin_utils._actions import Action
from ..plugin_utils._builds import COMPILED, MEMBERS


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        name = task_vars["inventory_hostname"]
        MEMBERS.publish(name, Member(name, **args))
        COMPILED.publish(name, None)
        return {}
