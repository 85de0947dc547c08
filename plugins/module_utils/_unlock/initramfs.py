"""Prove that the kernel about to boot has gpu-unlock's module and firmware. Its packages can install without them."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from .._core import paths, records
from .._core.errors import FleetError
from .._core.files import write_atomically
from .._core.jobs import Report
from .._core.process import SYSTEM_PATH, last_lines, run
from .._driver.modules import rebuild_initramfs
from .._driver.survey import Kernel
from .._host.kernels import read_dkms
from .._host.system import find_command

# Listing an image takes seconds, so those that passed are remembered by size and time.
_LISTERS = ("lsinitramfs", "lsinitcpio", "lsinitrd")
_FIRMWARE = Path("/usr/lib/firmware")


def _identity(image: Path) -> list[object]:
    return [str(image), image.stat().st_size, image.stat().st_mtime_ns]


def unproven(kernels: Sequence[Kernel]) -> list[Kernel]:
    proven = (records.UNLOCK_IMAGES.read(paths.GPU_UNLOCK_PROVEN) or {}).get("images", [])
    return [k for k in kernels if k.boots_next and not (k.initramfs and _identity(k.initramfs) in proven)]


def missing_from(listing: str, firmware: Sequence[str]) -> list[str]:
    module = [] if re.search(r"/gpu_unlock\.ko", listing) else ["the module"]
    return module + ([] if firmware and all(name in listing for name in firmware) else ["the firmware"])


def firmware_of(module_info: str, folder: Path) -> list[str]:
    """The files that the module declares, which differ between upstream's versions. Failing that, all that it has."""
    declared = re.findall(r"(?m)^firmware:\s*(\S+)", module_info)
    if absent := [name for name in declared if not any((folder / name).parent.glob(f"{Path(name).name}*"))]:
        raise FleetError(
            f"gpu-unlock's module needs {', '.join(absent)}, which its firmware package lacks, so gpu_unlock.targets "
            "was not set. Check that gpu_unlock_inputs are the files that gpu_unlock_source asks for."
        )
    return declared or sorted(str(path.relative_to(folder)) for path in folder.glob("gpu-unlock/**/*.bin"))


def _missing(image: Path, firmware: Sequence[str]) -> list[str]:
    said = "No program here lists one."
    # Each generator's own program is the surest, and a host may have several.
    for lister in filter(None, (shutil.which(name, path=SYSTEM_PATH) for name in _LISTERS)):
        if (listing := run([lister, image], 900)).ok:
            return missing_from(listing.output, firmware)
        said = last_lines(listing.output, 2)
    raise FleetError(f"Cannot look into {image}, so gpu_unlock.targets was not set. {said}")


def prove(kernels: Sequence[Kernel], report: Report) -> None:
    if not (coming := [kernel for kernel in kernels if kernel.boots_next]):
        raise FleetError("No kernel was found that this host would boot, so gpu_unlock.targets was not set.")
    images = []
    for kernel in coming:
        if not kernel.initramfs:
            raise FleetError(
                f"Kernel {kernel.release} has no initramfs to look into, so gpu_unlock.targets was not set."
            )
        firmware = firmware_of(_require_module(kernel.release, report), _FIRMWARE)
        if _missing(kernel.initramfs, firmware):
            report("rebuilding the initramfs")
            _tell_dracut(firmware)
            rebuild_initramfs()
            if missing := _missing(kernel.initramfs, firmware):
                raise FleetError(
                    f"{kernel.initramfs} lacks {' and '.join(missing)} of gpu-unlock, even after a rebuild."
                )
        images.append(_identity(kernel.initramfs))
    records.UNLOCK_IMAGES.write(paths.GPU_UNLOCK_PROVEN, {"images": images})


def _require_module(release: str, report: Report) -> str:
    """What modinfo says of it."""
    describe = [find_command("modinfo"), "-k", release, "gpu_unlock"]
    if (info := run(describe, 60)).ok:
        return info.output
    report(f"building gpu_unlock for kernel {release}")
    said = "DKMS has no source for it."
    for entry in [entry for entry in read_dkms(120) or [] if entry["module"] == "gpu-unlock"][-1:]:
        words = [find_command("dkms"), "install", "--force", f"gpu-unlock/{entry['version']}", "-k", release]
        said = last_lines(run(words, 3600).output, 4)
    if not (info := run(describe, 60)).ok:
        raise FleetError(f"gpu-unlock is installed, but has built no module for kernel {release}.\n{said}")
    return info.output


def _tell_dracut(firmware: Sequence[str]) -> None:
    """Upstream's .deb may have hooks for initramfs-tools alone, also where the host uses dracut."""
    if shutil.which("dracut", path=SYSTEM_PATH):
        files = " ".join(str(_FIRMWARE / name) for name in firmware)
        paths.GPU_UNLOCK_DRACUT.parent.mkdir(exist_ok=True)
        lines = ("# Managed by Ansible (gpufleet.lab.gpu_unlock).", 'force_drivers+=" gpu_unlock "')
        write_atomically(paths.GPU_UNLOCK_DRACUT, "\n".join([*lines, f'install_optional_items+=" {files} "\n']))
