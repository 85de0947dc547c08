"""The driver: what is loaded, what is on disk, and whether it answers."""

from __future__ import annotations

import re
from pathlib import Path

from .._core.files import read_text
from .._core.process import run
from .._core.versions import parse_version
from .._host.system import find_command
from .._model.facts import Driver
from .smi import SmiReport

# Debian renames the module, and loads it through an alias.
_MODULE_NAMES = (
    "nvidia",
    "nvidia-current",
    "nvidia-current-open",
    "nvidia-tesla",
    "nvidia-tesla-470",
    "nvidia-tesla-535",
)


def parse_proc_version(text: str) -> tuple[str | None, str | None]:
    """The version and flavour in /proc/driver/nvidia/version."""
    match = re.search(r"^NVRM version:(.*?)\s([0-9]+(?:\.[0-9]+)+)\s", text + "\n", re.MULTILINE)
    if not match:
        return None, None
    return match[2], "open" if "Open Kernel Module" in match[1] else "proprietary"


def module_on_disk(root: Path, kernel: str | None, timeout: float) -> tuple[str | None, str | None]:
    if not kernel:
        return None, None
    text = run([find_command("modinfo"), "-b", root, "-k", kernel, *_MODULE_NAMES], timeout).output
    version = re.search(r"^version:\s*([0-9.]+)$", text, re.MULTILINE)
    if not version:
        return None, None
    return version[1], "open" if re.search(r"^license:.*MIT", text, re.MULTILINE) else "proprietary"


def _library_on_disk(root: Path) -> str | None:
    folders = ("usr/lib/*-linux-gnu", "usr/lib/*-linux-gnu/nvidia/*", "usr/lib64", "usr/lib")
    names = [path.name for folder in folders for path in root.glob(f"{folder}/libnvidia-ml.so.*.*")]
    versions = [name.removeprefix("libnvidia-ml.so.") for name in names]
    return max(filter(parse_version, versions), key=lambda text: parse_version(text) or (), default=None)


def read_driver(root: Path, kernel: str | None, smi: SmiReport, timeout: float) -> Driver:
    loaded, flavour = parse_proc_version(read_text(root / "proc/driver/nvidia/version") or "")
    loaded = loaded or smi.driver
    module, module_flavour = module_on_disk(root, kernel, timeout)
    library = _library_on_disk(root) or smi.library
    installed = module or library or smi.driver

    reason: str | None = smi.message
    if smi.outcome in ("ok", "no_devices"):
        state, reason = "ok", None
    elif smi.outcome == "mismatch":
        state = "mismatch"
    elif loaded or smi.outcome == "timeout":
        state = "unresponsive"
    elif installed or smi.outcome != "missing":
        state, reason = "not_loaded", "the NVIDIA kernel module is not loaded"
    else:
        state, reason = "absent", "no NVIDIA driver is installed"

    values: Driver = {"loaded": loaded, "installed": installed, "cuda": smi.cuda, "flavour": flavour or module_flavour}
    gcc = run([find_command("gcc"), "-dumpfullversion"], timeout).output.strip()
    on_disk: Driver = {"module": module, "module_flavour": module_flavour, "library": library}
    on_disk["default_gcc"] = gcc if parse_version(gcc) else None
    why = reason or smi.message or "the driver does not report it"
    unknown = {key: why for key, value in values.items() if value is None}
    return {"state": state, "reason": reason, **values, **on_disk, "unknown": unknown}
