"""manifest.json: what a build was made from, and what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import cast

from .._core import records
from .._core.files import fingerprint, hash_file
from .build_types import Inputs, Manifest

NAME = "manifest.json"


def _files(build: Path) -> dict[str, Path]:
    paths = [*build.glob("bin/*"), *build.glob("lib/*")]
    return {str(path.relative_to(build)): path for path in paths if path.is_file()}


def write(build: Path, inputs: Inputs, version: str | None, seconds: int, fixes: Sequence[str] = ()) -> None:
    files = {name: {"size": path.stat().st_size, "sha256": hash_file(path)} for name, path in _files(build).items()}
    record = {"fingerprint": fingerprint(inputs), "inputs": inputs, "version": version, "files": files}
    built_at = datetime.now(timezone.utc).isoformat(timespec="seconds")
    records.BUILD_MANIFEST.write(build / NAME, {**record, "built_at": built_at, "seconds": seconds, "fixes": fixes})


def libraries(record: Manifest) -> dict[str, str]:
    """The checksum of each run-time library."""
    return {name: file["sha256"] for name, file in record["files"].items() if name.startswith("lib/")}


def damaged_files(build: Path, record: Manifest, thorough: bool = False) -> list[str]:
    """Sizes are compared on every run. Checksums are for a build that is copied."""
    present = _files(build)
    return [
        name
        for name, file in record["files"].items()
        if name not in present
        or present[name].stat().st_size != file["size"]
        or (thorough and hash_file(present[name]) != file["sha256"])
    ]


def read(build: Path) -> Manifest | None:
    return cast("Manifest | None", records.BUILD_MANIFEST.read(build / NAME))


def read_intact(build: Path) -> Manifest | None:
    record = read(build)
    return record if record and record.get("files") and not damaged_files(build, record) else None
