"""Build NVIDIA's kernel module, and keep nouveau from taking the cards first."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from .._boot import images as unified
from .._boot.commit import BACKUPS, IMAGE_COPIES
from .._core import paths
from .._core.errors import FleetError
from .._core.files import read_text, require_space, write_atomically
from .._core.jobs import Report
from .._core.process import SYSTEM_PATH, last_lines, require, run
from .._host.compile_errors import explain
from .._host.system import find_command

_TIMEOUT = 7200
_INITRAMFS_TOOLS = (
    ("update-initramfs", "-u", "-k", "all"),
    ("dracut", "--force", "--regenerate-all"),
    ("mkinitcpio", "--allpresets"),
)


def build(module: str, releases: Sequence[str], report: Report) -> None:
    for release in releases:
        report(f"building {module} for kernel {release}")
        # Forced, since DKMS may hold the module for installed when its file is gone.
        result = run([find_command("dkms"), "install", "--force", module, "-k", release], _TIMEOUT)
        if not result.ok:
            errors = build_errors() or f"\n{last_lines(result.output)}"
            raise FleetError(
                f"DKMS cannot build {module} for kernel {release}, so do not boot that kernel. It may be too new for "
                f"this driver: remove it, or set nvidia_driver_branch.{errors}"
            )


def build_errors() -> str:
    """The first error of a DKMS build that has just failed. One that succeeds takes its log elsewhere."""
    logs = [
        log for log in Path("/var/lib/dkms").glob("nvidia*/*/build/make.log") if time.time() - log.stat().st_mtime < 600
    ]
    return "".join(f"\n{log}:\n{explain(read_text(log) or '', context=2)[0]}" for log in logs)


def block_nouveau(report: Report) -> None:
    report("rebuilding the initramfs without nouveau")
    paths.NOUVEAU_BLOCK.parent.mkdir(exist_ok=True)
    write_atomically(
        paths.NOUVEAU_BLOCK,
        "# Managed by Ansible (gpufleet.lab.nvidia_driver).\nblacklist nouveau\nblacklist nova_core\n",
    )
    rebuild_initramfs()


def unblock_nouveau() -> None:
    if paths.NOUVEAU_BLOCK.exists():
        paths.NOUVEAU_BLOCK.unlink()
        rebuild_initramfs()


def rebuild_initramfs() -> None:
    images = [path.stat().st_size for path in Path("/boot").glob("init*") if path.is_file()]
    # The new image is written beside the old one.
    require_space(Path("/boot"), max(images, default=0), "Rebuilding the initramfs")
    for words in _INITRAMFS_TOOLS:
        if program := shutil.which(words[0], path=SYSTEM_PATH):
            # The same tools, or their hooks, write over unified images.
            root, copies = Path("/"), Path("/", BACKUPS, "initramfs", IMAGE_COPIES)
            with unified.guarded(root, copies) if unified.find(root) else contextlib.nullcontext():
                require(run([program, *words[1:]], _TIMEOUT), " ".join(words))
            return
