"""What the driver role has to know beyond the facts. Changes nothing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from .._core import paths, records
from .._core.files import read_text
from .._core.versions import parse_version
from .._gpu.driver import module_on_disk
from .._host.boot import boots_newest, initramfs, next_kernels
from .._host.distributions import distribution_of
from .._model.facts import Driver, Facts
from .signing import enrolment
from .step_types import DriverRecord


@dataclass(frozen=True)
class Kernel:
    release: str
    running: bool
    boots_next: bool
    headers: bool
    module: str | None  # its version
    initramfs: Path | None

    def drives(self, library: str | None) -> bool:
        """Whether it has the module that goes with the libraries on disk."""
        # nvidia-smi tells only the first two parts of a version.
        pairs = zip(parse_version(self.module) or (), parse_version(library) or ())
        return bool(self.module) and all(ours == theirs for ours, theirs in pairs)


@dataclass(frozen=True)
class DriverSurvey:
    kernels: Sequence[Kernel]  # the running one, and those that may boot next
    record: DriverRecord
    taken_by_cmp90hx: bool  # also between its purge and its installation
    from_run_file: bool  # NVIDIA's installer has been run
    nouveau_blocked: bool
    enrolment: str | None
    has_desktop: bool = False
    has_smi: bool = True
    has_nvapi: bool = True
    boots_newest: bool = True  # a kernel that is installed later would boot next


def read_kernels(root: Path, driver: Driver) -> list[Kernel]:
    listed = driver.get("kernels") or []
    # The running kernel is listed even after its package has been removed.
    bootable = [k["release"] for k in listed if (root / "lib/modules" / k["release"]).is_dir() or not k["running"]]
    coming = next_kernels(root, bootable)
    return [
        Kernel(
            release=(release := kernel["release"]),
            running=kernel["running"],
            boots_next=release in coming,
            headers=(root / "lib/modules" / release / "build/Makefile").exists(),
            module=module_on_disk(root, release, 60)[0],
            initramfs=initramfs(root, release),
        )
        for kernel in listed
        if kernel["running"] or kernel["release"] in coming
    ]


def survey(root: Path, gpu: Facts) -> DriverSurvey:
    driver = gpu["driver"]
    kernels = read_kernels(root, driver)
    return DriverSurvey(
        kernels=kernels,
        record=cast(DriverRecord, records.DRIVER.read(paths.under(root, paths.DRIVER_RECORD)) or {}),
        taken_by_cmp90hx=gpu["unlock"]["cmp90hx"]["installed"]
        or "cards" in (records.CMP90HX.read(paths.under(root, paths.CMP90HX_RECORD)) or {}),
        # Not from the facts, which a cache may hold from before it was run.
        from_run_file=(root / "usr/bin/nvidia-uninstall").exists(),
        nouveau_blocked=_is_nouveau_blocked(paths.under(root, paths.NOUVEAU_BLOCK), kernels),
        has_desktop=(root / "etc/systemd/system/display-manager.service").is_symlink(),
        has_smi=driver["state"] in ("ok", "mismatch") or (root / "usr/bin/nvidia-smi").exists(),
        has_nvapi=any(any(root.glob(f"usr/{folder}/libnvidia-api.so.1")) for folder in ("lib/*-linux-gnu", "lib64")),
        boots_newest=boots_newest(root),
        enrolment=enrolment(root, distribution_of(gpu["host"])) if driver.get("secure_boot") else None,
    )


def _is_nouveau_blocked(block: Path, kernels: Sequence[Kernel]) -> bool:
    """An initramfs that is older than the file would still load nouveau."""
    if not re.search(r"(?m)^blacklist nouveau$", read_text(block) or ""):
        return False
    images = [kernel.initramfs for kernel in kernels if kernel.boots_next and kernel.initramfs]
    return all(image.stat().st_mtime >= block.stat().st_mtime for image in images)
