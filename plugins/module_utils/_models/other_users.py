"""Who else may be using a model's file: a process of this host, or another host that shares the folder."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from .._core.files import read_text
from .._core.process import run

_NETWORK_DISKS = r"nfs.*|cifs|smb.*|9p|virtiofs|ceph|lustre|fuse\.(sshfs|glusterfs|rclone)"
_NFS_EXPORTS = ("etc/exports", "etc/exports.d/*.exports", "var/lib/nfs/etab")
_SAMBA_SHARES = ("etc/samba/*.conf", "var/lib/samba/usershares/*")


def in_use(files: Collection[Path]) -> set[Path]:
    """Return those that a process has open or mapped, or has on its command line."""
    # By name and inode, since a process in a container knows the file under another path.
    names, held, commands = {file.name for file in files}, set[tuple[str, int]](), ""
    for process in Path("/proc").glob("[0-9]*"):
        commands += read_text(process / "cmdline") or ""
        mapped = re.findall(r"(?m)^(?:\S+ ){4}([0-9]+) +.*/(.*)$", read_text(process / "maps") or "")
        held |= {(name, int(inode)) for inode, name in mapped}
        for link in _open_files(process):
            with contextlib.suppress(OSError):
                if (name := link.readlink().name) in names:
                    held.add((name, link.stat().st_ino))
    return {file for file in files if (file.name, file.stat().st_ino) in held or str(file) in commands}


def _open_files(process: Path) -> list[Path]:
    try:
        return list((process / "fd").iterdir())
    except OSError:  # it has ended
        return []


def is_on_network_disk(folder: Path) -> bool:
    kinds = run(["findmnt", "--noheadings", "--output=FSTYPE", "--target", folder], 30).output.split()
    return any(re.fullmatch(_NETWORK_DISKS, kind) for kind in kinds)


def is_exported(file: Path, root: Path) -> bool:
    """Say whether this host offers one of the file's folders by NFS or Samba, also through a bind mount."""
    exports = [folder for folder in _exports(root) if os.path.isdir(folder)]  # noqa: PTH112  # which never raises
    return any(parent.samefile(folder) for parent in file.resolve().parents for folder in exports)


def _exports(root: Path) -> Iterator[str]:
    def texts(patterns: Collection[str]) -> str:
        return "\n".join(read_text(file) or "" for pattern in patterns for file in root.glob(pattern))

    for quoted, plain in re.findall(r'(?m)^[ \t]*(?:"(/[^"]*)"|(/\S*))', texts(_NFS_EXPORTS)):
        yield re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), quoted or plain)
    yield from re.findall(r'(?mi)^[ \t]*path[ \t]*=[ \t]*"?(/.*?)"?[ \t\r]*$', texts(_SAMBA_SHARES))
