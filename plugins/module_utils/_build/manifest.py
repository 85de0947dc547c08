"""manifest.json: what a build was made from, and what it holds."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from .._core.files import fingerprint, read_record, write_record

NAME = "manifest.json"


def _sizes(build: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in build.glob("bin/*") if path.is_file()}


def write(build: Path, inputs: Mapping[str, Any], version: str | None, seconds: int) -> None:
    record = {"fingerprint": fingerprint(inputs), "inputs": inputs, "version": version, "files": _sizes(build)}
    built_at = datetime.now(timezone.utc).isoformat(timespec="seconds")
    write_record(build / NAME, {**record, "built_at": built_at, "seconds": seconds})


def read_intact(build: Path) -> dict[str, Any] | None:
    """The manifest, if every file that it lists is still there at its size."""
    record = read_record(build / NAME)
    return record if record and record.get("files") and record["files"].items() <= _sizes(build).items() else None
