"""An instance's saved conversations. llama-server writes and reads them, with the code that its build has added."""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path

FOLDER, DAYS = "conversations", 7
_VARIABLE = "GPUFLEET_CONVERSATIONS"
# A saved state stays valid when these flags change. Any other might change what the model makes of a text.
_HARMLESS = (
    "host|port|alias|api-key-file|cors-.*|ssl-.*|log-.*|verbosity|metrics|timeout|sleep-idle-seconds|device|"
    "(n-)?gpu-layers|ngl|split-mode|sm|tensor-split|ts|main-gpu|mg|threads(-.*)?|t|u?batch-size|u?b|cache-ram|cram|"
    "override-tensor|ot|(n-)?cpu-moe|n?cmoe|load-mode|lm|moe-cache-.*|(no-)?op-offload|backend-sampling|bs|"
    "flash-attn|fa|parallel|np|kv-unified|"
    "spec-draft-[np]-(min|max)|temp(erature)?|(top|min)-[kp]|.*-penalty|seed"
)


def variables(folder: Path, limit: int) -> dict[str, str]:
    """Return what tells llama-server to keep its conversations."""
    return {_VARIABLE: str(folder), f"{_VARIABLE}_BYTES": str(limit), f"{_VARIABLE}_HARMLESS": _HARMLESS}


def can_keep(binary: Path) -> bool:
    files = [binary, *binary.parent.glob("libllama-server*.so")]
    return any(_VARIABLE.encode() in file.read_bytes() for file in files)


def sweep(folder: Path, limit: int) -> None:
    """Remove what has been unused for too long, and then the oldest until the rest is within the limit."""
    conversations: dict[str, dict[Path, os.stat_result]] = {}
    for file in folder.glob("*"):
        with contextlib.suppress(FileNotFoundError):  # the server removes files too
            conversations[file.stem] = {**conversations.get(file.stem, {}), file: file.stat()}
    used = {name: max(status.st_mtime for status in files.values()) for name, files in conversations.items()}
    total = 0
    for name in sorted(used, key=used.__getitem__, reverse=True):
        total += sum(status.st_size for status in conversations[name].values())
        if not limit or total > limit or used[name] < time.time() - DAYS * 86400:
            for file in conversations[name]:
                file.unlink(missing_ok=True)
