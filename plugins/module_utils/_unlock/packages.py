"""What building and installing gpu-unlock takes on this host, and what would make that unsafe."""

from __future__ import annotations

import tempfile
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import read_text, require_space
from .._core.process import require, run
from .._driver.survey import DriverSurvey
from .._host.distributions import describe, distribution_of, release_of
from .._host.kernel_packages import header_packages
from .._host.managers import driver_manager_of, manager_of
from .._model.facts import Host

PACKAGES = ("gpu-unlock-dkms", "gpu-unlock-firmware")
# Upstream's make target for each package manager.
_FORMATS = {"apt": "deb", "dnf": "rpm", "pacman": "arch"}
# Upstream declares only some of these.
_TOOLS = {
    "deb": ("git", "build-essential", "debhelper", "dh-dkms", "dkms", "python3", "zstd", "xz-utils"),
    "rpm": ("git", "rpm-build", "make", "gcc", "dkms", "python3", "zstd", "xz"),
    "arch": ("git", "base-devel", "dkms", "python", "zstd", "openssl"),
}
# Every initramfs gets a copy of the firmware.
_FIRMWARE_BYTES = 120 * 10**6


def package_format(host: Host) -> str | None:
    return _FORMATS.get(distribution_of(host).manager)


def installed_packages(host: Host) -> list[str]:
    manager = manager_of(host)
    return sorted(set(PACKAGES) & set(manager.installed())) if manager else []


def build_tools(root: Path, host: Host, survey: DriverSurvey) -> list[str]:
    tools, distribution = list(_TOOLS[package_format(host) or ""]), distribution_of(host)
    lacking = [kernel.release for kernel in survey.kernels if kernel.boots_next and not kernel.headers]
    if manager := driver_manager_of(host):
        return tools + header_packages(distribution, manager.installed(), lacking)
    packages = {release: read_text(root / "lib/modules" / release / "pkgbase") or "linux" for release in lacking}
    return tools + [distribution.headers_package(release, package) for release, package in packages.items()]


def refuse_unsafe(root: Path, host: Host, survey: DriverSurvey, installed: bool) -> None:
    if survey.enrolment:
        raise FleetError(
            f"Secure Boot would refuse gpu-unlock's module, so nothing was changed. {survey.enrolment} Then run again."
        )
    if not package_format(host) or (root / "run/ostree-booted").exists() or host["machine"] != "x86_64":
        raise FleetError("gpu-unlock needs x86_64 with apt, dnf or pacman, and no rpm-ostree. This system is not such.")
    if (release := release_of(host)) and not release.builds_gpu_unlock:
        raise FleetError(f"gpu-unlock does not build on {describe(host)}. Set gpu_unlock_enabled: false for this host.")
    for kernel in survey.kernels:
        if kernel.boots_next and not kernel.initramfs:
            raise FleetError(
                f"Kernel {kernel.release} has no initramfs in /boot, as with a unified image, so gpu-unlock could not "
                "be proved to be in it. Nothing was changed. Set gpu_unlock_enabled: false for this host."
            )
    if not installed:
        _require_room(root / "boot", "initr*")
        # systemd-boot and Proxmox boot from copies, on small partitions of their own.
        for esp in ("boot/efi", "efi"):
            _require_room(root / esp, "**/initr*")
        for uuid in (read_text(root / "etc/kernel/proxmox-boot-uuids") or "").split():
            if (device := root / "dev/disk/by-uuid" / uuid).exists():
                _require_room_on(device)


def _require_room(folder: Path, pattern: str, name: object = None) -> None:
    if sizes := [path.stat().st_size for path in folder.glob(pattern) if path.is_file() and not path.is_symlink()]:
        # One more, since each new image is written beside the old one.
        needed = _FIRMWARE_BYTES * (len(sizes) + 1) + max(sizes)
        require_space(folder, needed, f"Adding gpu-unlock's firmware to each initramfs of {name or folder}")


def _require_room_on(device: Path) -> None:
    # Not a TemporaryDirectory, whose clean-up would empty a partition that is still mounted.
    folder = Path(tempfile.mkdtemp())
    try:
        require(run(["mount", "-o", "ro", device, folder], 60), f"Mounting {device}, to see its free space,")
        _require_room(folder, "**/initr*", device)
    finally:
        run(["umount", folder], 60)
        folder.rmdir()
