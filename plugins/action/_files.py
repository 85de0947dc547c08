"""Write or remove several files in one module call. `copy` and `template` take two for each unchanged file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils._core.wanted_files import WantedFile, wanted_file
from ..plugin_utils._run.actions import FleetAction


class ActionModule(FleetAction):
    ARGUMENTS = {"files": {"type": "list", "elements": "dict"}, "absent": {"type": "list"}}

    def act(self) -> Mapping[str, object]:
        files = [self._pack(file) for file in self.args.get("files", [])]
        result = self.try_module(None, {"files": files, "absent": self.args.get("absent", [])})
        result.pop("invocation", None)
        return result

    def _pack(self, file: dict[str, Any]) -> WantedFile:
        """`content` shows in a diff. `src`, a program on the controller, does not."""
        shown = "content" in file
        content = str(file["content"]).encode() if shown else Path(self.find_file(file["src"], "src")).read_bytes()
        return wanted_file(Path(file["dest"]), content, shown, file.get("mode", "0644"))
