"""Find what really boots a host. A folder of entries, or GRUB's settings, may be left from something that does not."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass

from .._core.errors import FleetError
from .._host.boot import efi_variable
from . import entries, grub
from .files import Edits, Files
from .words import Change, split


@dataclass(frozen=True)
class Mechanism:
    name: str
    edit: Callable[[Files, Change], Edits]
    lines: Callable[[Files], list[list[str]]]  # the command line in each place that has one
    command: tuple[str, ...] = ()  # what turns the settings into what the firmware loads
    generated: Callable[[Files], list[list[str]]] = lambda _: []


def detect(files: Files) -> Mechanism:
    running, loader = files.text("proc/cmdline"), efi_variable(files.root, "LoaderInfo")
    by_grub = "BOOT_IMAGE=" in running or loader.startswith("GRUB")
    by_stub = bool(efi_variable(files.root, "StubInfo")) and not by_grub
    # Where the firmware's variables can be read, systemd-boot has left its name among them.
    tells = bool(files.glob("sys/firmware/efi/efivars/*"))
    by_systemd = loader.startswith("systemd-boot") or ("initrd=\\" in running and not by_grub and not tells)
    has_grub, has_entries = bool(files.glob(grub.MAIN)), bool(entries.names(files))
    has_file = bool(files.glob(entries.CMDLINE) or files.glob("etc/cmdline.d/*.conf"))
    proxmox = bool(files.glob("etc/kernel/proxmox-boot-uuids")) or "\\EFI\\proxmox\\" in running

    by_another = (loader or (tells and running)) and not (by_grub or by_systemd or by_stub or proxmox)
    if by_another or files.glob("etc/kernelstub/configuration") or (by_stub and not has_file):
        raise FleetError(
            f"This host's boot loader ({loader or 'it gives no name'}) takes the command line from none of the "
            "places that are supported. Set it by hand. Nothing was changed."
        )
    if proxmox and not by_grub and has_file:
        return Mechanism("proxmox", entries.edit_plain, _proxmox_lines, _PROXMOX_REFRESH)
    if by_stub:
        return _unified(files)
    if not by_systemd and _is_bls(files) and (has_entries or not by_grub):
        return Mechanism("bls", _edit_bls, _bls_lines)
    if has_grub and not by_systemd and (by_grub or grub.generated(files) or not (has_entries or has_file)):
        return _grub(files, proxmox)
    if not by_grub and (by_systemd or not has_grub):
        if has_entries:
            return Mechanism("systemd-boot", _edit_entries, _entry_lines)
        if has_file:
            return _unified(files)
    raise FleetError(
        f"Cannot tell where the kernel command line of {files.root} is set. It has to come from /etc/default/grub, "
        "loader/entries or /etc/kernel/cmdline, whichever the running boot loader reads. Nothing was changed."
    )


_PROXMOX_REFRESH = ("proxmox-boot-tool", "refresh")


def _grub(files: Files, proxmox: bool) -> Mechanism:
    def lines(files: Files) -> list[list[str]]:
        return [grub.effective(files)]

    if proxmox:  # its grub.cfg lies on partitions that are not mounted
        return Mechanism("grub", grub.edit, lines, _PROXMOX_REFRESH)
    name = "grub2" if (files.root / "boot/grub2").is_dir() else "grub"
    command = (f"{name}-mkconfig", "-o", f"/boot/{name}/grub.cfg")
    return Mechanism("grub", grub.edit, lines, command, lambda files: list(filter(None, [grub.generated(files)])))


def _is_bls(files: Files) -> bool:
    if setting := re.findall(r"""(?m)^GRUB_ENABLE_BLSCFG=["']?(\w+)""", files.text(grub.MAIN)):
        return bool(setting[-1] == "true")
    return any(re.search(r"(?m)^grub_|\$kernelopts", files.text(name)) for name in entries.names(files))


def _plain_lines(files: Files) -> list[list[str]]:
    return list(filter(None, [entries.plain_effective(files)]))


def _proxmox_lines(files: Files) -> list[list[str]]:
    if "\n" in (text := files.text(entries.CMDLINE).rstrip()):
        raise files.refusal(entries.CMDLINE, len(text), "Proxmox reads the first line alone, and there is more")
    return _plain_lines(files)


def _entry_lines(files: Files) -> list[list[str]]:
    return [*(entries.effective(files, name) for name in entries.names(files)), *_plain_lines(files)]


def _edit_entries(files: Files, change: Change) -> Edits:
    """The entries of the kernels that are there, and the file that later kernels' entries are made from."""
    return {**entries.edit(files, change), **entries.edit_plain(files, change)}


def _bls_lines(files: Files) -> list[list[str]]:
    return _entry_lines(files) + ([grub.effective(files)] if grub.sources(files) else [])


def _edit_bls(files: Files, change: Change) -> Edits:
    return {**_edit_entries(files, change), **(grub.edit(files, change) if grub.sources(files) else {})}


def _unified(files: Files) -> Mechanism:
    def mentioned(pattern: str, setting: str) -> bool:
        return any(re.search(rf"(?m)^\s*{setting}", files.text(name)) for name in files.glob(pattern))

    command: tuple[str, ...] = ("kernel-install", "add-all")
    if mentioned("etc/mkinitcpio.d/*.preset", r"\w+_uki="):
        command = ("mkinitcpio", "--allpresets")
    elif mentioned("etc/dracut.conf.d/*.conf", r"uefi=.?yes"):
        command = ("dracut", "--force", "--regenerate-all")
    return Mechanism("uki", entries.edit_plain, _plain_lines, command, _image_lines)


def _image_lines(files: Files) -> list[list[str]]:
    """The .cmdline section of the newest unified kernel image."""
    images = [files.root / name for esp in entries.ESP_FOLDERS for name in files.glob(f"{esp}/EFI/Linux/*.efi")]
    if not images:
        return []
    with max(images, key=lambda path: path.stat().st_mtime).open("rb") as image:
        head = image.read(4096)
        if (section := head.find(b".cmdline")) < 0:
            return []
        size, offset = struct.unpack_from("<I8xI", head, section + 8)
        image.seek(offset)
        return [split(image.read(size).rstrip(b"\0").decode(errors="replace"))]
