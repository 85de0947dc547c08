"""Find what really boots a host. A folder of entries, or GRUB's settings, may be left from something that does not."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from .._core.errors import FleetError
from .._host.boot import efi_variable
from . import dracut, entries, grub, images, plain, unified
from .files import Edits, Files
from .unified import Command
from .words import ParameterChange

Lines = Callable[[Files], list[list[str]]]


@dataclass(frozen=True)
class Mechanism:
    name: str
    sources: Callable[[Files], list[str]]
    edit: Callable[[Files, ParameterChange], Edits]
    lines: Lines  # the command line in each place that has one
    first_text: Callable[[Files], Edits] = lambda _: {}  # /etc/kernel/cmdline, where it is read and missing
    commands: Callable[[Files], list[Command]] = lambda _: []  # what turns the settings into what the firmware loads
    generated: Lines = lambda _: []


def detect(files: Files) -> Mechanism:
    running, loader = files.text("proc/cmdline"), efi_variable(files.root, "LoaderInfo")
    by_grub = loader.startswith("GRUB") or _has_grubs_mark(files, running, loader)
    by_stub = bool(efi_variable(files.root, "StubInfo")) and not by_grub
    # Where the firmware's variables can be read, systemd-boot has left its name among them.
    tells = bool(files.glob("sys/firmware/efi/efivars/*"))
    by_systemd = loader.startswith("systemd-boot") or ("initrd=\\" in running and not by_grub and not tells)
    has_grub, has_entries = bool(files.glob(grub.MAIN)), bool(entries.names(files))
    has_file = bool(plain.sources(files))
    has_recipe = has_file or unified.by_dracut(files) or bool(by_stub and _image_text(files))
    proxmox = bool(files.glob("etc/kernel/proxmox-boot-uuids")) or "\\EFI\\proxmox\\" in running

    by_another = (loader or (tells and running)) and not (by_grub or by_systemd or by_stub or proxmox)
    if by_another or files.glob("etc/kernelstub/configuration") or (by_stub and not has_recipe):
        raise FleetError(
            f"This host's boot loader ({loader or 'it gives no name'}) takes the command line from none of the "
            "places that are supported. Set it by hand. Nothing was changed."
        )
    if proxmox and not by_grub and has_file:
        return Mechanism("proxmox", plain.sources, plain.edit, _proxmox_lines, commands=_proxmox_refresh)
    if by_stub:
        return _unified(files)
    if not by_systemd and _is_bls(files) and (has_entries or not by_grub):
        return Mechanism("bls", _bls_sources, _edit_bls, _bls_lines, _entry_text)
    if has_grub and not by_systemd and (by_grub or grub.generated(files) or not (has_entries or has_recipe)):
        return _grub(files, proxmox)
    if not by_grub and (by_systemd or not has_grub):
        if has_entries:
            return Mechanism("systemd-boot", _entry_sources, _edit_entries, _entry_lines, _entry_text)
        if by_systemd and not proxmox:
            raise FleetError(
                "systemd-boot started this host from an entry, and /efi, /boot and /boot/efi have none of this system "
                "in loader/entries. Cannot tell where to make the change: mount the EFI system partition. "
                "Nothing was changed."
            )
        if has_recipe:
            return _unified(files)
    raise FleetError(
        f"Cannot tell where the kernel command line of {files.root} is set. It has to come from /etc/default/grub, "
        "loader/entries or /etc/kernel/cmdline, whichever the running boot loader reads. Nothing was changed."
    )


def _has_grubs_mark(files: Files, running: str, loader: str) -> bool:
    """GRUB starts each line with BOOT_IMAGE. An owner who left GRUB has often copied that word along."""
    if not (mark := re.search(r"BOOT_IMAGE=\S*", running)):
        return False
    by_systemd = loader.startswith("systemd-boot") or efi_variable(files.root, "StubInfo")
    places = (*_entry_sources(files), *dracut.SETTINGS.sources(files)) if by_systemd else ()
    return not any(mark[0] in files.text(name) for name in places)


def _proxmox_refresh(__: Files) -> list[Command]:
    return [("proxmox-boot-tool", "refresh")]


def _proxmox_lines(files: Files) -> list[list[str]]:
    lines = plain.lines(files)
    if "\n" in (text := files.text(plain.CMDLINE).rstrip()):
        raise files.refusal(plain.CMDLINE, len(text), "Proxmox reads the first line alone, and there is more")
    return lines


def _grub_lines(files: Files) -> list[list[str]]:
    return [grub.SETTINGS.effective(files)] if grub.SETTINGS.sources(files) else []


def _grub(files: Files, proxmox: bool) -> Mechanism:
    settings = (grub.SETTINGS.sources, grub.SETTINGS.edit, _grub_lines)
    if proxmox:  # its grub.cfg lies on partitions that are not mounted
        return Mechanism("grub", *settings, commands=_proxmox_refresh)
    name = "grub2" if (files.root / "boot/grub2").is_dir() else "grub"
    command = (f"{name}-mkconfig", "-o", f"/boot/{name}/grub.cfg")
    return Mechanism("grub", *settings, commands=lambda _: [command], generated=grub.generated)


def _entry_sources(files: Files) -> list[str]:
    return [*plain.sources(files), *entries.names(files)]


def _entry_lines(files: Files) -> list[list[str]]:
    return [*(entries.effective(files, name) for name in entries.names(files)), *plain.lines(files)]


def _edit_entries(files: Files, change: ParameterChange) -> Edits:
    """The entries of the kernels that are there, and the file that later kernels' entries are made from."""
    return {**entries.edit(files, change), **plain.edit(files, change)}


def _entry_text(files: Files) -> Edits:
    return plain.first_text(files, entries.generated(files))


def _is_bls(files: Files) -> bool:
    if setting := re.findall(r"""(?m)^GRUB_ENABLE_BLSCFG=["']?(\w+)""", files.text(grub.MAIN)):
        return bool(setting[-1] == "true")
    return any(re.search(r"(?m)^grub_|\$kernelopts", files.text(name)) for name in entries.names(files))


def _bls_sources(files: Files) -> list[str]:
    return [*grub.SETTINGS.sources(files), *_entry_sources(files)]


def _bls_lines(files: Files) -> list[list[str]]:
    return _entry_lines(files) + _grub_lines(files)


def _edit_bls(files: Files, change: ParameterChange) -> Edits:
    return {
        **(grub.SETTINGS.edit(files, change) if grub.SETTINGS.sources(files) else {}),
        **_edit_entries(files, change),
    }


def _image_lines(files: Files) -> list[list[str]]:
    return [image.words for image in images.main_ones(files.root)]


def _image_text(files: Files) -> Edits:
    if any("--cmdline" in files.text(name) for name in files.glob("etc/mkinitcpio.d/*.preset")):
        return {}  # it reads another file
    return plain.first_text(files, {image.path.name: image.words for image in images.main_ones(files.root)})


def _unified(files: Files) -> Mechanism:
    if unified.by_dracut(files):
        settings = (dracut.SETTINGS.sources, dracut.SETTINGS.edit, dracut.lines)
        return Mechanism("uki", *settings, commands=unified.commands, generated=_image_lines)
    return Mechanism("uki", plain.sources, plain.edit, plain.lines, _image_text, unified.commands, _image_lines)
