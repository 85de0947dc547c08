"""Each card's unlock status, from the best evidence there is."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path

from .._core.files import read_text
from .._model.card_parts import Link, Unlock
from .._model.facts import Card, Cmp90hxDriver, HostUnlock
from . import boot, cmp90hx
from .eligibility import CMP_90HX, STANDING
from .log import Verdict, failure


@dataclasses.dataclass(frozen=True)
class UnlockEvidence:
    root: Path
    settings: HostUnlock
    logged: Mapping[str, Verdict]
    pwner: Cmp90hxDriver
    verified: set[str] | None


def describe_unlock(card: Card, evidence: UnlockEvidence) -> Unlock:
    address, standing = card["address"], STANDING.get(card["device_id"] or "")
    is_cmp = card["device_id"] == CMP_90HX
    configured, active = (
        bool(standing) and boot.names(targets, address)
        for targets in (evidence.settings["configured"], evidence.settings["active"])
    )
    if is_cmp and evidence.pwner["installed"]:
        verdict, source = cmp90hx.verdict(address, evidence.pwner, evidence.verified)
        configured, active = True, evidence.pwner["patched_loaded"]
    else:
        verdict, source = _gpu_unlock_verdict(card, standing, active, evidence)
    return Unlock(
        state=verdict.state,
        reason=verdict.reason,
        error=verdict.error,
        power_off_needed=verdict.power_off_needed,
        evidence=source,
        configured=configured,
        active=active,
        tool="cmp90hx" if is_cmp else "gpu-unlock" if standing or source == "kernel_log" else None,
        standing=standing,
        gen2=_gen2(card.get("link") or {}) if is_cmp else None,
    )


def _gpu_unlock_verdict(
    card: Card, standing: str | None, active: bool, evidence: UnlockEvidence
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


def _gen2(link: Link) -> bool | None:
    if (generation := link.get("generation")) is None:
        return None
    if generation >= 2:
        return True
    # Nobody has established whether an idle CMP 90HX drops from Gen2 to Gen1.
    return None if link.get("state") != "slow" and (link.get("max_generation") or 1) >= 2 else False
