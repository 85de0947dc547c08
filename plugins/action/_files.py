"""Put several files on a host in one module call. `copy` and `template` take two calls for each unchanged file."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import Any

from ..plugin_utils._actions import Action


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        files = [self._pack(file) for file in args["files"]]
        result: dict[str, Any] = self._execute_module(module_args={"files": files}, task_vars=task_vars)
        result.pop("invocation", None)
        return result

    def _pack(self, file: dict[str, Any]) -> dict[str, Any]:
        """`content` shows in a diff. `src`, a program on the controller, does not."""
        shown = "content" in file
        content = str(file["content"]).encode() if shown else Path(self.find_file(file["src"], "src")).read_bytes()
        settings = {"dest": file["dest"], "mode": file.get("mode", "0644")}
        return {**settings, "shown": shown, "base64": base64.b64encode(content).decode()}
