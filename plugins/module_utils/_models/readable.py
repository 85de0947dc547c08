"""Whether every user can read a file, and the commands that would let them."""

from __future__ import annotations

import shlex
import stat
from collections.abc import Iterable
from pathlib import Path


def opening_commands(files: Iterable[Path]) -> str:
    """Return the commands that let all users read these files, but not list their folders. Empty if they can."""
    files = list(files)
    real = dict.fromkeys(file.resolve() for file in files)
    folders = dict.fromkeys(folder for file in (*real, *files) for folder in reversed(file.parents))
    closed = {
        "o+x": [str(folder) for folder in folders if not folder.stat().st_mode & stat.S_IXOTH],
        "o+r": [str(file) for file in real if not file.stat().st_mode & stat.S_IROTH],
    }
    return " && ".join(shlex.join(["sudo", "chmod", mode, *names]) for mode, names in closed.items() if names)
