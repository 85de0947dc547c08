"""Cards that waste power while they do nothing."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.versions import parse_pair
from .._gpu.selection import label
from .._model.facts import Card
from .findings import Finding, section
from .situation import Situation

# A healthy RTX 3090 idles at up to 35 W, and an empty H100 at a tenth of its limit.
_HIGH_WATTS, _HIGH_SHARE = 36, 0.125
# A card stays awake for a while after its work.
_SETTLED_SECONDS = 60
_HOURS_IN_A_YEAR = 8766


def check_idle_power(card: Card, situation: Situation) -> Iterator[Finding]:
    thermal, activity = section(card.get("thermal")), section(card.get("activity"))
    governed = section(section(section(situation.gpu.get("cooling")).get("cards")).get(str(card.get("uuid"))))
    watts, rated = thermal.get("power_watts") or 0, thermal.get("default_power_limit_watts") or 0
    settled = governed.get("idle_seconds", _SETTLED_SECONDS) >= _SETTLED_SECONDS
    if activity.get("utilization_percent") == 0 and settled and watts >= max(_HIGH_WATTS, _HIGH_SHARE * rated):
        cause = f"It draws {watts:.0f} W without work, which comes to {watts * _HOURS_IN_A_YEAR / 1000:.0f} kWh a year."
        yield Finding("idle_power_high", "note", label(card), cause, _remedy(card))


def _remedy(card: Card) -> str:
    remedies = []
    if section(card.get("activity")).get("compute_pids"):
        remedies.append("A loaded model keeps it awake: put the model on a shelf with unload_after.")
    # The P100, of capability 6.0, has only one performance state.
    if parse_pair(card.get("compute_capability")) == (6, 1) or "CMP" in str(card.get("name")):
        remedies.append("Set low_power_idle: true for it in gpu_cooling_cards.")
    return " ".join(remedies) or "Turn persistence mode on, and close any program or display that keeps it awake."
