"""What building and installing gpu-unlock takes on this host, and what would make that unsafe."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core.errors import FleetError
from .._core.files import read_text, require_space
from .._core.process import run
from .._driver.catalogue import header_packages
from .._driver.managers import manager_of
from .._driver.survey import Survey

PACKAGES = ("gpu-unlock-dkms", "gpu-unlock-firmware")
_FORMATS = {"debian": "deb", "ubuntu": "deb", "el": "rpm", "fedora": "rpm", "arch": "arch"}
# Upstream declares only some of these.
_TOOLS = {
    "deb": ("git", "build-essential", "debhelper", "dh-dkms", "dkms", "python3", "zstd", "xz-utils"),
    "rpm": ("git", "rpm-build", "make", "gcc", "dkms", "python3", "zstd", "xz"),
    "arch": ("git", "base-devel", "dkms", "python", "zstd", "openssl"),
}
# Every initramfs gets a copy of the firmware.
_FIRMWARE_BYTES = 120 * 10**6


def package_format(host: Mapping[str, Any]) -> str | None:
    return _FORMATS.get(host["distribution"])


def installed_packages(host: Mapping[str, Any]) -> list[str]:
    if manager := manager_of(host):
        return sorted(set(PACKAGES) & set(manager.installed()))
    return [name for name in PACKAGES if run(["pacman", "--query", name], 60).ok]


def build_tools(root: Path, host: Mapping[str, Any], survey: Survey) -> list[str]:
    tools = list(_TOOLS[package_format(host) or ""])
    if (host["distribution"], host["release"]) == ("ubuntu", "22.04"):
        tools.remove("dh-dkms")  # still a part of dkms there
    lacking = [kernel.release for kernel in survey.kernels if kernel.boots_next and not kernel.headers]
    if manager := manager_of(host):
        return tools + header_packages(manager.name, manager.installed(), lacking)
    return tools + [f"{read_text(root / 'lib/modules' / release / 'pkgbase')}-headers" for release in lacking]


def refuse_unsafe(root: Path, host: Mapping[str, Any], survey: Survey, installed: bool) -> None:
    if survey.enrolment:
        raise FleetError(
            f"Secure Boot would refuse gpu-unlock's module, so nothing was changed. {survey.enrolment} Then run again."
        )
    if not package_format(host) or (root / "run/ostree-booted").exists() or host["machine"] != "x86_64":
        raise FleetError("gpu-unlock has packages for x86_64 Debian, Ubuntu, Fedora and Arch, and not for this system.")
    if (host["distribution"], host["release"]) == ("el", "9"):
        raise FleetError("gpu-unlock does not build on EL 9. Set gpu_unlock_enabled: false for this host.")
    if not installed:
        sizes = [path.stat().st_size for path in root.glob("boot/initr*") if path.is_file() and not path.is_symlink()]
        # One more, since each new image is written beside the old one.
        needed = _FIRMWARE_BYTES * (len(sizes) + 1) + max(sizes, default=0)
        require_space(root / "boot", needed, "Adding gpu-unlock's firmware to each kernel's initramfs")
