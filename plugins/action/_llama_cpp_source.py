"""Check llama_cpp_source, and say how to fetch it."""

from __future__ import annotations

from typing import Any

from ..module_utils._build.request import read_source
from ..plugin_utils._actions import Action


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        return read_source(args["source"], args["downloads"])
