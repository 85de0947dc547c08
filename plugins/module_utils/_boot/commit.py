"""Write the edits and have the boot loader follow: all of it takes effect, or the old state comes back."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .._core import paths
from .._core.errors import FleetError
from .._core.files import write_atomically
from .._core.process import outlive_the_run, require, run
from .._host.system import find_command
from . import grub, images, plain
from .files import Edits, Files
from .mechanisms import Mechanism
from .unified import Command
from .words import ParameterChange

BACKUPS = str(paths.BOOT_BACKUPS.relative_to("/"))
# There from the first write until the boot loader has followed, so that the next run finishes a killed one.
UNFINISHED = f"{BACKUPS}/unfinished"
IMAGE_COPIES = "images"


def carry_out(files: Files, edits: Edits, mechanism: Mechanism, change: ParameterChange, regenerating: bool) -> Path:
    """Gives the folder with the copies."""
    outlive_the_run()
    root, commands = files.root, mechanism.commands(files)
    old = {name: files.text(name) for name in (*edits, *files.glob("boot/grub*/grub.cfg"))}
    # Only root may look in: an image can hold a key to the disk.
    backup = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=root / BACKUPS))
    for name in filter(old.get, old):
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(root / name, backup / name)
    was_unfinished = (marker := root / UNFINISHED).exists()
    if commands:
        marker.touch()
    try:
        _write(root, edits)
        if regenerating:
            guard = images.guarded(root, backup / IMAGE_COPIES) if mechanism.name == "uki" else contextlib.nullcontext()
            with guard:
                _regenerate(root, commands)
                if wrong := [line for line in mechanism.generated(files) if change.unmet(line)]:
                    raise FleetError(f"{commands[0][0]} ran, but the entry that it made has '{' '.join(wrong[0])}'.")
    except (FleetError, OSError) as error:
        try:
            _write(root, old)
        except FleetError as failure:
            raise FleetError(f"{error}\nThe earlier files are NOT back: copy them from {backup}. {failure}") from None
        if isinstance(error, images.NotPutBack):
            raise
        with contextlib.suppress(FleetError):
            # Proxmox's tool writes to partitions that are not mounted, where no copy was taken.
            if regenerating and commands[0][0] == "proxmox-boot-tool":
                _regenerate(root, commands)
            if not was_unfinished:
                marker.unlink(missing_ok=True)
        raise FleetError(f"{error}\nThe earlier settings are back. Copies are in {backup}.") from None
    if regenerating:
        marker.unlink()
    return backup


def _write(root: Path, texts: Mapping[str, str]) -> None:
    with _order_kept(root):
        for name, text in texts.items():
            path = (root / name).resolve()
            if text == Files(root).text(name):
                continue
            if not path.is_relative_to(root.resolve()):
                raise FleetError(f"{root / name} is a link that leads out of {root}.")
            try:
                if text:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(path, text, path.stat().st_mode & 0o777 if path.exists() else 0o644)
                else:
                    path.unlink()
            except OSError as error:
                fix = "See that its partition has room, and is not read-only."
                raise FleetError(f"{root / name} cannot be written: {error.strerror}. {fix}") from None


@contextlib.contextmanager
def _order_kept(root: Path) -> Iterator[None]:
    """Fedora's next kernel makes /etc/kernel/cmdline anew if GRUB's settings are newer, and drops what grubby added.

    That is how an owner's edit to those settings takes effect, so it is neither set off nor called off here.
    """
    ours, grubs = root / plain.CMDLINE, root / grub.MAIN

    def is_older() -> bool:
        return ours.exists() and grubs.exists() and ours.stat().st_mtime_ns < grubs.stat().st_mtime_ns

    was_older = is_older()
    try:
        yield
    finally:
        if is_older() != was_older and ours.exists():
            moment = grubs.stat().st_mtime_ns - (10**9 if was_older else 0)
            os.utime(ours, ns=(moment, moment))


def _regenerate(root: Path, commands: Sequence[Command]) -> None:
    for tool, *words in commands:
        start = [find_command(tool)] if root == Path("/") else [find_command("chroot"), str(root), tool]
        require(run([*start, *words], 1800), " ".join((tool, *words)))
