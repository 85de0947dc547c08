"""Each card's unlock status, from the best evidence there is."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core.files import read_text
from . import boot, cmp90hx
from .eligibility import CMP_90HX, STANDING
from .log import Verdict, failure


@dataclasses.dataclass(frozen=True)
class Evidence:
    root: Path
    settings: Mapping[str, Any]
    logged: Mapping[str, Verdict]
    pwner: dict[str, Any]
    verified: set[str] | None


def describe_unlock(card: Mapping[str, Any], evidence: Evidence) -> dict[str, Any]:
    address, standing = card["address"], STANDING.get(card["device_id"])
    is_cmp = card["device_id"] == CMP_90HX
    configured, active = (
        bool(standing) and boot.names(evidence.settings[key], address) for key in ("configured", "active")
    )
    if is_cmp and evidence.pwner["installed"]:
        verdict, source = cmp90hx.verdict(address, evidence.pwner, evidence.verified)
        configured, active = True, evidence.pwner["patched_loaded"]
    else:
        verdict, source = _gpu_unlock_verdict(card, standing, active, evidence)
    status = {**dataclasses.asdict(verdict), "evidence": source, "configured": configured, "active": active}
    tool = "cmp90hx" if is_cmp else "gpu-unlock" if standing or source == "kernel_log" else None
    return {**status, "tool": tool, "standing": standing, "gen2": _gen2(card.get("link") or {}) if is_cmp else None}


def _gpu_unlock_verdict(
    card: Mapping[str, Any], standing: str | None, active: bool, evidence: Evidence
) -> tuple[Verdict, str]:
    # The log comes before the table, since forks unlock cards that upstream does not list.
    if card["address"] in evidence.logged:
        return evidence.logged[card["address"]], "kernel_log"
    fuses = read_text(evidence.root / "sys/module/gpu_unlock/fuses" / card["address"]) or ""
    if active and (code := re.search(r"^unlock (-?[0-9]+)$", fuses, re.MULTILINE)):
        return failure(int(code[1])) if int(code[1]) else Verdict("unlocked"), "sysfs"
    if not card["device_id"]:
        return Verdict("unknown", "its device ID is unknown"), "device_id"
    if not standing:
        return Verdict("unsupported", "no unlock tool lists its device ID"), "device_id"
    if not active:
        return Verdict("capped", "no unlock was attempted at this boot"), "command_line"
    if not evidence.settings["module_loaded"]:
        return Verdict("failed", "it is a target, but the gpu_unlock module did not load"), "module"
    return Verdict("unknown", "the kernel log holds no verdict, or cannot be read without root"), "kernel_log"


def _gen2(link: Mapping[str, Any]) -> bool | None:
    if link.get("generation") is None:
        return None
    if link["generation"] >= 2:
        return True
    # Nobody has established whether an idle CMP 90HX drops from Gen2 to Gen1.
    return None if link.get("state") != "slow" and (link.get("max_generation") or 1) >= 2 else False
