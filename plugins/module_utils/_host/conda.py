"""Create an isolated conda-forge prefix with py-rattler, the conda project's installer library."""

from __future__ import annotations

import asyncio
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from .._core import records
from .._core.errors import FleetError
from .._core.files import remove_tree, require_space
from .._core.locks import locked

CONDA_MARKER = "gpufleet.json"

_SPACE = 4 * 10**9


def is_complete(prefix: Path, packages: Sequence[str]) -> bool:
    return (records.CONDA_PREFIX.read(prefix / CONDA_MARKER) or {}).get("packages") == list(packages)


def create(prefix: Path, packages: Sequence[str], channel: str, library: Path, timeout: int) -> None:
    """Install from scratch. A prefix cannot be moved into place, so one that exists steps aside until this works."""
    aside, cache = prefix.with_name(f".{prefix.name}.old"), prefix.with_name(f".{prefix.name}.cache")
    with locked(library.parent / "install.lock", timeout):
        require_space(prefix, _SPACE, "Installing from conda-forge")
        if (prefix / CONDA_MARKER).exists():
            remove_tree(aside)
            prefix.rename(aside)
        elif prefix.is_dir() and any(prefix.iterdir()) and not cache.exists():
            raise FleetError(f"{prefix} holds files that this collection did not put there. Move them away.")
        else:
            remove_tree(prefix)
        cache.mkdir(parents=True, exist_ok=True)
        try:
            installed = asyncio.run(asyncio.wait_for(_install(prefix, packages, channel, library, cache), timeout))
        except Exception as error:  # rattler's errors share no base class
            remove_tree(prefix)
            if aside.exists():
                aside.rename(prefix)
            why = str(error) or f"no result in {timeout} s"
            raise FleetError(f"Installing {', '.join(packages)} from {channel} failed: {why}") from None
        records.CONDA_PREFIX.write(prefix / CONDA_MARKER, {"packages": list(packages), "installed": installed})
        remove_tree(aside)
        remove_tree(cache)


async def _install(prefix: Path, packages: Sequence[str], channel: str, library: Path, cache: Path) -> list[str]:
    sys.path.insert(0, str(library))
    rattler = importlib.import_module("rattler")
    gateway = rattler.Gateway(cache_dir=cache / "index")
    records = await rattler.solve(
        [channel], packages, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    # Each download is checked against the SHA-256 in the channel's index.
    await rattler.install(records, target_prefix=prefix, cache_dir=cache / "packages", show_progress=False)
    return sorted(str(record.file_name) for record in records)
