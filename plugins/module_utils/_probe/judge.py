"""What a measurement means. No I/O."""

from __future__ import annotations

from .._gpu.link import LANE_RATES
from .._model.card_parts import Probe, ProbedLink, Unlock
from .._model.facts import Card
from .._unlock.eligibility import CMP_90HX

# FP32 against FP16 accumulation. Owners measure 0.49 to 0.62 on capped cards, and 0.97 or more on unlocked ones.
_CAPPED_RATIO, _UNLOCKED_RATIO = 0.70, 0.85
# A CMP 90HX is throttled in another way: 0.72 TFLOPS of FP32 when locked, and 18.2 when not.
_CAPPED_CMP, _UNLOCKED_CMP = 3.0, 10.0
_BUSY_PERCENT, _HOT_MARGIN = 10, 5


def reason_to_skip(card: Card, force: bool) -> str | None:
    thermal, activity = card["thermal"], card["activity"]
    if card["state"] != "ok" or not card["uuid"]:
        return str(card["reason"] or "it has no UUID")
    if thermal["celsius"] is None or thermal["celsius"] >= (thermal["limit_celsius"] or 85) - _HOT_MARGIN:
        return "it is close to its temperature limit, or its temperature cannot be read"
    # In a container the processes are hidden, but the memory that they hold is not.
    holding = not activity["compute_pids"] and (activity["memory_used_mib"] or 0) > 2048
    if not force and (activity["compute_pids"] or holding or (activity["utilization_percent"] or 0) >= _BUSY_PERCENT):
        return "it is in use; set force to measure it anyway"
    return None


def judge(card: Card, measured: Probe, disturbed: bool = False) -> Probe:
    rates = measured["tflops"]
    ratio = round(rates["fp16_fp32"] / rates["fp16"], 2) if rates["fp16"] and rates["fp16_fp32"] is not None else None
    value, capped, unlocked = ratio, _CAPPED_RATIO, _UNLOCKED_RATIO
    if card["device_id"] == CMP_90HX:
        value, capped, unlocked = rates["fp32"], _CAPPED_CMP, _UNLOCKED_CMP
    # Other work on the card can halve any one rate.
    undecided = value is None or disturbed or capped < value < unlocked
    verdict = "undecided" if undecided else "capped" if (value or 0) <= capped else "unlocked"

    # Where sysfs has no reading, as under WSL2, the driver's figures stand in.
    width = measured["link"]["width"] or card["link"]["width"]
    generation = measured["link"]["generation"] or card["link"]["max_generation"]
    fastest = max(measured["copy_gb_per_s"].values())
    least = width and next((number for number, rate in LANE_RATES.items() if rate * width >= fastest), max(LANE_RATES))
    link: ProbedLink = {
        **measured["link"],
        "generation_at_least": least,
        "proven": bool(least and generation and least >= generation),
    }
    return {**measured, "accumulation_ratio": ratio, "verdict": verdict, "link": link}


def unlock_after(unlock: Unlock, verdict: str) -> Unlock:
    """A measurement outranks a log line. A card that no tool unlocks stays unsupported, whatever its ratio."""
    if verdict == "undecided" or unlock["state"] == "unsupported":
        return unlock.copy()
    if verdict == "unlocked":
        return {**unlock, "state": "unlocked", "evidence": "probe", "reason": None, "power_off_needed": False}
    if unlock["state"] == "failed":
        return {**unlock, "evidence": "probe"}
    reason = (
        "it was unlocked at boot, but measures as capped now"
        if unlock["state"] == "unlocked"
        else "it measures as capped"
    )
    return {**unlock, "state": "capped", "evidence": "probe", "reason": reason}
