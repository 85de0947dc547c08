"""Files that are whole or absent."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .errors import FleetError


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return None


def write_atomically(path: Path, text: str, mode: int = 0o644, group: int = -1) -> None:
    with staged(path, text, mode, group) as ready:
        ready.replace(path)


@contextlib.contextmanager
def staged(path: Path, text: str, mode: int, group: int = -1) -> Iterator[Path]:
    """Write a file's next content beside it, to be renamed within the block."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="surrogateescape") as file:
            os.fchown(descriptor, -1, group)
            # FAT, which boot files may lie on, has no modes.
            with contextlib.suppress(PermissionError):
                os.fchmod(descriptor, mode)
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        yield Path(temporary)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        Path(temporary).unlink(missing_ok=True)


def as_json(value: object, sort_keys: bool = True) -> str:
    return json.dumps(value, indent=2, sort_keys=sort_keys) + "\n"


def hash_file(path: Path, algorithm: str = "sha256", prefix: bytes = b"") -> str:
    digest = hashlib.new(algorithm, prefix)
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def fingerprint(value: object) -> str:
    return hashlib.sha256(as_json(value).encode()).hexdigest()[:16]


def remove_tree(path: Path) -> None:
    if path.exists():
        shutil.rmtree(path)


def require_space(folder: Path, needed: int, purpose: str) -> None:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if free < needed:
        raise FleetError(
            f"{purpose} needs {needed / 1e9:.1f} GB in {folder}, which has {free / 1e9:.1f} GB free. "
            "Free some space, or choose a folder on another disk."
        )


def explain(error: OSError, folder: Path | None = None) -> str:
    """A failed write does not say which file it was for, so the caller may know the folder."""
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        return str(error)
    place = error.filename or folder
    return f"The disk {f'that holds {place} ' if place else ''}is full. Free some space, and run again to go on."
