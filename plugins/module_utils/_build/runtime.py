"""Give a build its own run-time libraries, so that it needs no toolkit: not on another host, nor after an upgrade."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from pathlib import Path

from .._binary.elf import is_elf
from .._core.errors import FleetError
from .._core.process import require, run
from .._host.system import clean_environment

# These belong to the host that runs the build: its C library and its driver.
_NEVER = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|util|mvec|pthread|resolv|cuda|nvidia-.*))\.so")
# These are taken from the system's folders too. Others there, such as OpenSSL, go on getting the system's updates.
_ALWAYS = re.compile(r"lib(cu|nccl|nv|stdc\+\+|gcc_s|gomp)")
_SYSTEM = re.compile(r"/(usr/)?lib(64)?/")


def _needed(build: Path, user: str | None) -> dict[str, str | None]:
    """Where the loader finds each library."""
    files = [path for path in build.glob("bin/*") if path.is_file() and not path.is_symlink() and is_elf(path)]
    text = run(["ldd", *files], 120, environment=clean_environment(), user=user).output
    return {name: path or None for name, path in re.findall(r"(?m)^\s+(\S+) => (?:(/.*) \(0x|not found)", text)}


def bundle(build: Path, user: str) -> None:
    for name, path in _needed(build, user).items():
        if _NEVER.match(name) or (build / "bin" / name).exists():
            continue
        if not path:
            raise FleetError(f"The new build needs {name}, which the loader cannot find. Check its CMake options.")
        if _ALWAYS.match(name) or not _SYSTEM.match(path):
            share(Path(path).resolve(), build / "lib" / name)


def share(origin: Path, copy: Path) -> None:
    """cuBLAS is most of a gigabyte, so it is linked if nobody else can write to it. Upgrades replace a file whole."""
    copy.parent.mkdir(exist_ok=True)
    status = origin.stat()
    if status.st_uid == os.geteuid() and status.st_mode & 0o026 == 0o004:
        with contextlib.suppress(OSError):
            os.link(origin, copy)
            return
    shutil.copyfile(origin, copy)


def started_version(build: Path, user: str | None) -> str | None:
    """Start the server, which proves its libraries and the CPU's instructions."""
    if not (server := build / "bin/llama-server").exists():
        return None
    answer = run([server, "--version"], 120, environment=clean_environment(), user=user)
    line = re.search(r"^version: (.*)$", require(answer, "Starting the new llama-server"), re.MULTILINE)
    return line[1] if line else None
