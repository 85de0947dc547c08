"""What this boot has made of the unlock, and what follows from that."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from .._core.files import read_text
from .._gpu.selection import label
from .._model.facts import Card, Facts
from .._model.waiting import Waiting
from . import boot
from .role_types import GpuUnlockSettings

POWER_OFF = "Power the host off for 30 seconds; a reboot is not enough."


def _entry(why: str, fix: str, reboot: bool = False) -> Waiting:
    return {"why": why, "fix": fix, "reboot": reboot, "blocks": False}


def dead_target(gpu: Facts) -> str | None:
    """Names a target that the driver cannot run, where the unlock is the likely cause."""
    on_bus = [card["address"] for card in gpu["cards"]]
    for address in (gpu["unlock"]["active"] or "all").split(","):
        if address not in ("all", *on_bus):
            return f"The target {address} is no longer on the PCI bus."
    for card in gpu["cards"]:
        if boot.names(gpu["unlock"]["active"], card["address"]) and card["state"] in ("no_driver", "lost"):
            unlock = card["unlock"]
            if unlock["state"] == "failed" and unlock["evidence"] != "module" and gpu["driver"]["state"] != "mismatch":
                return f"{label(card)} does not work after its unlock failed: {unlock['reason']}."
            # A driver that is missing, or a card that overheats later, has causes of its own.
            started = gpu["unlock"]["module_loaded"] and gpu["driver"]["state"] in ("ok", "unresponsive")
            if started and card["state"] == "no_driver" and card["kernel_driver"] in (None, "nvidia"):
                return f"{label(card)} does not work after gpu-unlock acted on it: {card['reason']}."
    return None


def waiting(gpu: Facts, targets: Sequence[str]) -> list[Waiting]:
    wanted, active = ",".join(targets), gpu["unlock"]["active"] or ""
    if wanted != active and wanted:
        return [_entry(f"gpu_unlock.targets={wanted} is set, and this boot has {active or 'none'}.", "Reboot.", True)]
    if wanted != active:
        fix = "Reboot. Only a power-off is sure to bring the cap back."
        return [_entry("gpu_unlock.targets is gone from the settings, and this boot still has it.", fix, True)]
    return [
        {**_failure(card), "halts": True} for card in gpu["cards"] if card["address"] in targets and _has_failed(card)
    ]


def stale_options(root: Path, targets: Sequence[str], settings: GpuUnlockSettings) -> list[Waiting]:
    resume = read_text(root / "sys/module/gpu_unlock/parameters/resume")
    power = re.search(r"(?m)^DynamicPowerManagement: (\d+)", read_text(root / "proc/driver/nvidia/params") or "")
    stale = ["gpu_unlock_resume"] if resume and (resume == "Y") != settings["resume"] else []
    stale += ["gpu_unlock_keep_powered"] if settings["keep_powered"] and power and power[1] != "0" else []
    return [_entry(f"This boot does not follow {name}.", "Reboot.", True) for name in stale if targets]


def _has_failed(card: Card) -> bool:
    return card["unlock"]["state"] in ("failed", "capped")


def _failure(card: Card) -> Waiting:
    unlock = card["unlock"]
    why = f"{label(card)} is not unlocked: {unlock['reason']}."
    if unlock["power_off_needed"]:
        return _entry(why, POWER_OFF)
    if unlock["evidence"] == "module":
        # The role has just proved that the next boot has the module.
        return _entry(why, "Reboot.", True)
    return _entry(why, "Read `journalctl -k -b`. A power-off may help; gpu_unlock_state: absent gives up.")


def doubts(gpu: Facts, targets: Sequence[str]) -> list[str]:
    return [
        f"Whether {label(card)} is unlocked is not known: {card['unlock']['reason']}. Set gpu_unlock_probe: true."
        for card in gpu["cards"]
        if card["address"] in targets and card["unlock"]["state"] == "unknown"
    ]
