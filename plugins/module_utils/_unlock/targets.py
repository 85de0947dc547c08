"""Which cards gpu-unlock is to act on. Always by address: its `all` would take experimental cards too. No I/O."""

from __future__ import annotations

from .._core.errors import FleetError
from .._gpu.selection import label, not_ignored, pick, read_selectors
from .._model.facts import Card, Facts
from .eligibility import CMP_90HX, STANDING
from .role_types import GpuUnlockSettings, TargetPlan


def plan_targets(gpu: Facts, settings: GpuUnlockSettings) -> TargetPlan:
    # A card may be a virtual machine's for some hours only, which must not undo its unlock.
    passed_through = {card["address"] for card in gpu["cards"] if card["state"] == "passthrough"}
    cards, selectors = not_ignored(gpu["cards"], settings["ignored_cards"]), read_selectors(settings["cards"])
    named = [str(selector).strip().lower() for selector in selectors] not in ([], ["all"])
    targets, reasons = [], []
    for card in pick(cards, selectors, "gpu_unlock_cards") if named else cards:
        lent = card["address"] in passed_through and not named and not card["unlock"]["configured"]
        if not (why := _objection(card, gpu, settings) or (lent and "it is passed through. Name it to unlock it")):
            targets.append(card["address"])
            reasons.append(f"{label(card)} is a target: gpu-unlock's support for it is {_standing(card)}.")
        elif named:
            raise FleetError(f"gpu_unlock_cards: {label(card)} cannot be a target, since {why}.")
        else:
            reasons.append(f"{label(card)} is skipped, since {why}.")
    return {"targets": sorted(targets), "reasons": reasons or ["This host has no card to unlock."]}


def _standing(card: Card) -> str | None:
    # Its ID is in the table, but no success on it is known.
    return "experimental" if card["device_id"] == CMP_90HX else STANDING.get(card["device_id"] or "")


def _objection(card: Card, gpu: Facts, settings: GpuUnlockSettings) -> str | None:
    if gpu["driver"].get("ours") is False:
        return "this guest does not boot the kernel that meets the card. Unlock it on the guest's host"
    if not _standing(card):
        return f"gpu-unlock does not list its device ID, {card['device_id']}"
    if card["device_id"] == CMP_90HX and (settings["cmp90hx"] or gpu["unlock"]["cmp90hx"]["installed"]):
        return "it belongs to the cmp90hx role"
    if _standing(card) == "experimental" and not settings["experimental"]:
        return "support for it is experimental. gpu_unlock_experimental: true accepts that"
    return None
