"""cmp90hx_pwner's patched driver. Its own --verify loads modules and unbinds cards, and is never called."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .._core.files import read_text
from .._core.process import run
from .._gpu.pci import ADDRESS
from .._host.system import find_command
from .._model.facts import Cmp90hxDriver
from .log import Verdict

_SERVICE = "cmp90hx-compute.service"
GEN2_SERVICE = "gpufleet-cmp90hx-gen2.service"
_MARKS = (f"etc/systemd/system/{_SERVICE}", "etc/modprobe.d/cmp90hx-gen2-noauto.conf")
_VERIFIER = "opt/cmp90hx-gen2/cmpunlocker-rs"


def read_state(root: Path, kernel: str | None, timeout: float) -> Cmp90hxDriver:
    """`hands_off` means that nvidia-smi must not run: it would load the patched module first, and wedge the cards."""
    if not any((root / mark).exists() for mark in _MARKS):
        return {"installed": False, "starting": False, "hands_off": False}
    loaded = read_text(root / "sys/module/nvidia/srcversion")
    patched = _source_version(root / f"usr/lib/modules/{kernel}/updates/cmpunlocker-90hx-stockflow/nvidia.ko")
    # The last unit is that of the project which pwner wraps.
    units = (_SERVICE, GEN2_SERVICE, "cmp90hx-gen2.service")
    unit = run([find_command("systemctl"), "show", "--property=ActiveState,Job", *units], timeout)
    starting = bool(re.search(r"^(ActiveState=activating|Job=[1-9])", unit.output, re.MULTILINE))
    return {
        "installed": True,
        "starting": starting,
        "hands_off": starting or unit.code is None or loaded is None,
        "built_for_kernel": patched is not None,
        "patched_loaded": patched is not None and patched == loaded,
    }


def _source_version(module: Path) -> str | None:
    try:
        match = re.search(rb"srcversion=([0-9A-F]+)", module.read_bytes())
    except OSError:
        return None
    return match[1].decode() if match else None


def parse_verifier(text: str) -> set[str]:
    entries = re.findall(rf"TARGET_BDF=({ADDRESS})((?:(?!TARGET_BDF).)*)", text, re.DOTALL)
    return {address.lower() for address, rest in entries if "PASS_CMP90HX_FULL_SPEED" in rest}


def verified_cards(root: Path, state: Cmp90hxDriver, timeout: float) -> set[str] | None:
    """The cards that the read-only verifier passes. None if it cannot or should not be asked."""
    verifier = root / _VERIFIER
    if state["hands_off"] or not state.get("patched_loaded") or os.geteuid() or not verifier.is_file():
        return None
    # Root runs nothing that another user could have replaced.
    if any(path.stat().st_uid or path.stat().st_mode & 0o022 for path in (verifier, verifier.parent)):
        return None
    result = run([verifier, "compute90hx-v67", "verify", "--all-cmp90hx", "--expect", "full"], timeout)
    return parse_verifier(result.output)


def verdict(address: str, state: Cmp90hxDriver, verified: set[str] | None) -> tuple[Verdict, str]:
    if state["starting"]:
        return Verdict("unknown", f"{_SERVICE} is still at work"), "service"
    if not state["built_for_kernel"]:
        return Verdict("failed", "the patched driver was not built for the running kernel"), "module"
    if not state["patched_loaded"]:
        return Verdict("failed", "the patched driver is installed, but it is not the one loaded"), "module"
    if verified is None:
        return Verdict("unlocked"), "module"
    if address in verified:
        return Verdict("unlocked"), "verifier"
    return Verdict("unknown", "the patched driver is loaded, but its verifier does not pass this card"), "verifier"
