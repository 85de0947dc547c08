"""File locks. The kernel frees them when their holder dies, so none goes stale."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from .errors import FleetError


def try_lock(path: Path) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another process has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


@contextlib.contextmanager
def locked(path: Path, timeout: float) -> Iterator[None]:
    deadline = time.monotonic() + timeout
    while (descriptor := try_lock(path)) is None:
        if time.monotonic() > deadline:
            raise FleetError(f"Another run has held {path} for {timeout:.0f} s. Let it finish, then run again.")
        time.sleep(0.2)
    try:
        yield
    finally:
        os.close(descriptor)
