"""Find the llama-servers that run on a host, and that neither this collection nor another program has started."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .._core.files import read_text
from .._deployed.drain import listening_sockets
from .._facts.servers import instance_of, server_processes, started_with
from .._llama.command_line import read_command
from .found import Found, found_in_command

# A router's models are read from its own arguments, and those of the others from their stores.
_KEEPERS = r"(?i)llama-server|ollama|lm.?studio|llmster"


def running_servers(root: Path) -> Iterator[Found]:
    for process in server_processes(root):
        parent = re.search(r"(?m)^PPid:\s*([0-9]+)", read_text(process / "status") or "")
        keeper = (parent and read_text(root / "proc" / parent[1] / "comm")) or ""
        if instance_of(root, pid := int(process.name)) or re.fullmatch(_KEEPERS, keeper):
            continue
        words, variables = started_with(process)
        found = found_in_command(f"process {pid}", read_command(words, variables or {}), variables or {})
        found.pid = pid
        with contextlib.suppress(OSError):
            # The default port differs between versions of llama.cpp.
            for port in _ports_of(process):
                found.flags.setdefault("port", str(port))
        with contextlib.suppress(OSError):
            found.folders = [str((process / "cwd").readlink())]
        if keeper.startswith("llama-swap"):
            found.fault = "llama-swap started it. Adopt all its models with `make adopt FROM=config.yaml`."
        yield found


def _ports_of(process: Path) -> list[int]:
    own = {os.path.realpath(link).rpartition("/")[2] for link in (process / "fd").iterdir()}
    return [one.port for one in listening_sockets(process / "net") if f"socket:[{one.inode}]" in own]
