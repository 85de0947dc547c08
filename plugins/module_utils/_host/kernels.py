"""The installed kernels, and whether each could load NVIDIA's module."""

from __future__ import annotations

import re
from pathlib import Path

from .._core.files import read_text
from .._core.process import run
from .._model.facts import DkmsEntry, InstalledKernel
from .system import find_command

_SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"


def parse_dkms_status(text: str) -> list[DkmsEntry]:
    """NVIDIA's and gpu-unlock's modules, in the old comma form or the newer one with a slash."""
    pattern = r"^((?:nvidia|gpu-unlock)[\w.-]*)(?:/|, )([^,:\s]+)(?:, ([^,:\s]+), [^:\s]+)?: (\w+)"
    return [
        {"module": module, "version": version, "kernel": kernel or None, "state": state}
        for module, version, kernel, state in re.findall(pattern, text, re.MULTILINE)
    ]


def read_dkms(timeout: float) -> list[DkmsEntry] | None:
    result = run([find_command("dkms"), "status"], timeout)
    return parse_dkms_status(result.output) if result.ok else None


def read_kernels(root: Path, running: str | None, dkms: list[DkmsEntry] | None) -> list[InstalledKernel]:
    """Oldest first. A removed kernel leaves a folder behind, so one counts only with its image."""
    modules = root / "lib/modules"
    releases = {path.name.removeprefix("vmlinuz-") for path in root.glob("boot/vmlinuz-[0-9]*")}
    releases = {release for release in releases if "rescue" not in release}
    releases |= {path.parent.name for path in modules.glob("*/vmlinuz")} | ({running} if running else set())
    built = {entry["kernel"] for entry in dkms or [] if entry["state"] == "installed" and "nvidia" in entry["module"]}
    return [
        {
            "release": release,
            "running": release == running,
            "headers": (modules / release / "build/Makefile").exists(),
            "module": release in built or _lists_module(modules / release),
        }
        for release in sorted(releases, key=lambda name: [int(part) for part in re.findall(r"[0-9]+", name)])
    ]


def _lists_module(folder: Path) -> bool:
    """The index can outlive a file that was deleted by hand."""
    pattern = r"(?m)^\S*/nvidia(?:-current|-tesla(?:-[0-9]+)?)?(?:-open)?\.ko[^/\s:]*(?=:)"
    return any((folder / name).exists() for name in re.findall(pattern, read_text(folder / "modules.dep") or ""))


def kernel_compiler(root: Path) -> str | None:
    match = re.search(r"gcc\S* (?:\([^)]*\)|version) ([0-9]+\.[0-9]+\.[0-9]+)", read_text(root / "proc/version") or "")
    return match[1] if match else None


def secure_boot(root: Path) -> bool | None:
    try:
        return (root / _SECURE_BOOT).read_bytes()[-1:] == b"\x01"
    except OSError:
        # Without EFI there is no Secure Boot. With EFI but no readable variables, nothing is known.
        readable = any((root / _SECURE_BOOT).parent.glob("*")) and not (root / _SECURE_BOOT).exists()
        return False if readable or not (root / "sys/firmware/efi").exists() else None
