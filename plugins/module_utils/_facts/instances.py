"""Find the running instances that would start again as they are, which spares a rerun their early check."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from .._core import paths, records
from .._core.network import is_loopback, reachable_here
from .._model.footprint import footprint


def read_footprints(root: Path, running: Iterable[str]) -> dict[str, str]:
    """Return the footprint of each of these instances whose files and address are beyond doubt."""
    found: dict[str, str] = {}
    for name in () if os.path.lexists(paths.under(root, paths.LLAMA_SYSTEM_CONFIG)) else running:
        record = records.INSTANCE.read(paths.under(root, paths.SERVER_CONFIG) / f"{name}.json") or {}
        with contextlib.suppress(LookupError, TypeError, OSError):
            started = (paths.under(root, paths.SERVER_RUN) / name / "process.json").stat().st_mtime_ns
            # Any other address may have gone, as with a VPN.
            is_bindable = is_loopback(reachable_here(record["host"]))
            if is_bindable and all(_is_untouched(root, Path(file), started) for file in record["files"]):
                ports = [record["port"], record["status_port"]]
                found[name] = footprint(record["inventory"]["instance"], record["files"], record["host"], ports)
    return found


def _is_untouched(root: Path, file: Path, since_ns: int) -> bool:
    """Say whether a file is as it was at that time, in folders that every user can enter."""
    path = paths.under(root, file)
    folders = {folder for one in (path, path.resolve()) for folder in one.parents if folder.is_relative_to(root)}
    changed = max(path.stat().st_ctime_ns, path.lstat().st_ctime_ns)
    return changed < since_ns and all(folder.stat().st_mode & stat.S_IXOTH for folder in folders)
