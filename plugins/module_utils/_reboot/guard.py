"""Whether a reboot is safe and can help."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from .._core import paths, records
from .._core.files import read_text
from .._driver.survey import read_kernels
from .._model.facts import Facts
from .._model.waiting import Waiting


class Controller(TypedDict):
    boot_id: str | None
    boot_id_hidden: bool  # a container's own ID is mounted over the kernel's
    kernel: str | None


def describe_controller() -> Controller:
    hidden = "random/boot_id" in (read_text(Path("/proc/mounts")) or "")
    return {"boot_id": _boot_id(Path("/")), "boot_id_hidden": hidden, "kernel": read_text(Path("/proc/version"))}


def _boot_id(root: Path) -> str | None:
    return read_text(root / "proc/sys/kernel/random/boot_id")


def objection(
    root: Path, gpu: Facts, waiting: Sequence[Waiting], controller: Controller, built_for: Sequence[str] = ()
) -> str | None:
    """`built_for` names the kernels whose module a plan counts as built."""
    # The ID is the kernel's, so this also finds a controller that is reached over SSH, or runs in a container.
    if controller["boot_id"] == _boot_id(root):
        return "Ansible itself runs on this machine"
    if controller["boot_id_hidden"] and controller["kernel"] == read_text(root / "proc/version"):
        return "Ansible runs in a container, such as LXC's, that may be on this machine"
    if any(entry.get("console") for entry in waiting):
        return "someone has to be at its screen for that"
    if not any(entry["reboot"] for entry in waiting):
        return "that would not help"
    kernels = read_kernels(root, gpu["driver"])
    coming = [kernel for kernel in kernels if kernel.boots_next]
    if not coming:
        return "no kernel was found for it to boot"
    # Such a host has no driver to lose, and gets one only after the reboot.
    driverless = any(entry.get("driverless") for entry in waiting)
    for kernel in coming:
        if not (driverless or kernel.release in built_for or kernel.drives(gpu["driver"].get("library"))):
            return f"kernel {kernel.release} may boot next, and lacks the driver's module"
        if not kernel.initramfs and any(other.initramfs for other in kernels):
            return f"kernel {kernel.release} may boot next, and has no initramfs"
    last = records.REBOOT.read(paths.under(root, paths.REBOOT_RECORD)) or {}
    if last.get("reasons") == [entry["why"] for entry in waiting] and last["boot_id"] != _boot_id(root):
        return "an earlier reboot for the same reasons did not help"
    return None


def note_attempt(root: Path, waiting: Sequence[Waiting]) -> None:
    record = paths.under(root, paths.REBOOT_RECORD)
    record.parent.mkdir(parents=True, exist_ok=True)
    records.REBOOT.write(record, {"reasons": [entry["why"] for entry in waiting], "boot_id": _boot_id(root)})
