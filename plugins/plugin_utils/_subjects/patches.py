"""Read the patches, and our own additions to the source, on the controller, and send their text along."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._build.build_types import Patch
from ...module_utils._core.inputs import as_bool, as_list
from .._inventory.typed import as_typed
from .._run.actions import FleetAction
from .programs import COLLECTION

_HEADERS = COLLECTION / "roles/llama_cpp/files"


class PatchingAction(FleetAction):
    def act(self) -> Mapping[str, object]:
        return self.follow(self.args)

    def follow(self, args: Mapping[str, object], module: str | None = None) -> dict[str, Any]:
        patches = [self._read_patch(str(name)) for name in as_list(args.get("patches"))]
        options = as_typed(args.get("cmake_options") or {})
        keeps = as_bool(args.get("keep_conversations", False), "llama_cpp_keep_conversations")
        headers = {file.name: file.read_text() for file in _HEADERS.glob("conversation_*.h") if keeps}
        read = {"patches": patches, "cmake_options": options, "keep_conversations": headers}
        return super().follow({**args, **read}, module)

    def _read_patch(self, name: str) -> Patch:
        content = Path(self.find_file(name, "llama_cpp_patches")).read_bytes()
        return {"name": name, "content": content.decode(errors="replace")}
