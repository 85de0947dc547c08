"""Take a file from elsewhere on the host, by its checksum, in place of a download. The original is only read."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from .._core.files import require_space
from .._core.jobs import Report
from .download import Download
from .other_stores import files_in, store_folders
from .readable import opening_commands


def likely_copies(download: Download, folder: Path) -> Iterator[Path]:
    """Yield the files that may have a download's content, by their size and their name. None is read."""
    for file in (file for store in (folder, *store_folders()) for file in files_in(store)):
        real = Path(os.path.realpath(file))
        named = re.fullmatch(r"(?:sha256-)?([0-9a-f]{64})", real.name)
        if file == download.path or (named and named[1] != download.digest):
            continue
        with contextlib.suppress(OSError):
            status = real.stat()
            # A web address comes without a size.
            is_alike = status.st_size == download.size if download.size else named or file.name == download.path.name
            if is_alike and stat.S_ISREG(status.st_mode):
                yield real


def take_copy(download: Download, folder: Path, report: Report) -> Path | None:
    """Put a file with the download's checksum in its place, and return where that was found."""
    # Not the name of a partial download, which a later run would append to.
    new = download.partial.with_suffix(".found")
    for original in dict.fromkeys(likely_copies(download, folder)):
        report(f"checking {original}")
        new.parent.mkdir(parents=True, exist_ok=True)
        new.unlink(missing_ok=True)
        try:
            with contextlib.suppress(OSError):
                _place(original, new)
                if download.digest_of(new) == download.digest:
                    new.replace(download.path)
                    download.partial.unlink(missing_ok=True)
                    return original
        finally:
            new.unlink(missing_ok=True)
    return None


def _place(original: Path, new: Path) -> None:
    """A hard link outlives the original, and needs no way through the owner's folders. A copy is the last resort."""
    status = original.stat()
    if status.st_mode & stat.S_IROTH:
        with contextlib.suppress(OSError):  # as on another disk
            os.link(original, new)
            return
    if opening_commands([original]):
        require_space(new.parent, status.st_size, f"A copy of {original}")
        shutil.copyfile(original, new)
    else:
        new.symlink_to(original)
