"""gpu_unlock.targets: what the boot files ask for, and what this boot got."""

from __future__ import annotations

import re
from pathlib import Path

from .._boot import grub
from .._boot.files import Files
from .._boot.mechanisms import detect
from .._core.errors import FleetError
from .._core.files import read_text
from .._host.boot import ESP_FOLDERS
from .._model.facts import HostUnlock

_TARGETS = re.compile(r"""gpu[_-]unlock\.targets=([^\s"']*)""")
_ALL_PLACES = (
    *(grub.MAIN, f"{grub.MAIN}.d/*.cfg", "etc/kernel/cmdline", "etc/cmdline.d/*.conf"),
    *(f"{esp}/loader/entries/*.conf" for esp in ESP_FOLDERS),
)


def _live_lines(path: Path) -> list[str]:
    return [line for line in (read_text(path) or "").splitlines() if not line.lstrip().startswith("#")]


def read_settings(root: Path) -> HostUnlock:
    module = root / "sys/module/gpu_unlock"
    booted = _TARGETS.findall(read_text(root / "proc/cmdline") or "")
    parameter = read_text(module / "parameters/targets")
    active = parameter if parameter not in (None, "(null)") else booted[-1] if booted else None
    return {"module_loaded": module.is_dir(), "active": active or None, **_configured(root)}


def _places(root: Path) -> list[Path]:
    """The files that kernel_cmdline would change. Where it cannot tell, any that a boot loader may read."""
    try:
        return [root / name for name in detect(Files(root)).sources(Files(root))]
    except (FleetError, OSError):
        return [path for pattern in _ALL_PLACES for path in sorted(root.glob(pattern))]


def _configured(root: Path) -> HostUnlock:
    places = _places(root)
    grubs = [path for path in places if path.is_relative_to(root / "etc/default")]
    targets = source = variable = overridden_by = None
    # GRUB reads its drop-ins after the main file, and one that assigns a variable anew discards what was there.
    for path in grubs:
        for line in _live_lines(path):
            if not (assignment := re.match(r"\s*(?:export )?(GRUB_CMDLINE_LINUX(?:_DEFAULT)?)=(.*)", line)):
                continue
            if found := _TARGETS.search(assignment[2]):
                targets, source, variable, overridden_by = found[1], path, assignment[1], None
            elif assignment[1] == variable and not re.search(rf"\$\{{?{variable}\b", assignment[2]):
                overridden_by = overridden_by or path
    for path in [] if targets else [path for path in places if path not in grubs]:
        if found := _TARGETS.search("\n".join(_live_lines(path))):
            targets, source = found[1], path
    source_name, overriding_name = (f"/{path.relative_to(root)}" if path else None for path in (source, overridden_by))
    return {"configured": targets or None, "configured_in": source_name, "overridden_by": overriding_name}


def names(targets: str | None, address: str) -> bool:
    """As the module reads it: `all` only on its own, and addresses only in full."""
    return targets == "all" or address in (targets or "").lower().split(",")
