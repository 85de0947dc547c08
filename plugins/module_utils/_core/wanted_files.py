"""Bring a list of small files to their wanted content, owner and mode, and remove others."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from .files import hash_file, remove_tree, write_atomically


class WantedFile(TypedDict, total=False):
    dest: str
    mode: str  # in octal
    base64: str
    shown: bool  # its content may appear in a diff


def wanted_file(dest: Path, content: bytes, shown: bool, mode: str = "0644") -> WantedFile:
    return WantedFile(dest=str(dest), mode=mode, base64=base64.b64encode(content).decode(), shown=shown)


def checksums(files: Sequence[WantedFile]) -> dict[str, str]:
    """Return what a host needs to compare its files, which is far less than their content."""
    return {file["dest"]: hashlib.sha256(base64.b64decode(file["base64"])).hexdigest() for file in files}


def outdated(sums: Mapping[str, str]) -> list[str]:
    """Return the files that lack their checksum, or the mode 0644."""

    def is_current(path: Path, checksum: str) -> bool:
        return path.is_file() and (hash_file(path), path.stat().st_mode & 0o7777) == (checksum, 0o644)

    return [name for name, checksum in sums.items() if not is_current(Path(name), checksum)]


def place_files(files: Sequence[WantedFile], check_mode: bool, absent: Sequence[str] = ()) -> dict[str, Any]:
    """Remove the files and folders in `absent`, and write the others, each in the order given."""
    changed, diff = [], []
    for path in (path for path in map(Path, absent) if os.path.lexists(path)):
        changed.append(str(path))
        diff.append({"prepared": f"remove {path}"})
        if not check_mode:
            (remove_tree if path.is_dir() and not path.is_symlink() else Path.unlink)(path)
    for file in files:
        path, wanted, mode = Path(file["dest"]), base64.b64decode(file["base64"]), int(file["mode"], 8)
        found, group = path.read_bytes() if path.is_file() else None, os.getegid()
        if found == wanted and (path.stat().st_mode & 0o7777, path.stat().st_gid) == (mode, group):
            continue
        changed.append(str(path))
        if file.get("shown"):
            before, after = ((content or b"").decode(errors="replace") for content in (found, wanted))
            diff.append({"before_header": str(path), "after_header": str(path), "before": before, "after": after})
        if not check_mode:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, wanted.decode(errors="surrogateescape"), mode, group)
    return {"changed": bool(changed), "paths": changed, "diff": diff}
