"""What a card's temperature limits mean."""

from __future__ import annotations

import re

from .._model.card_parts import Thermal


def regulates_itself(name: object, thermal: Thermal) -> bool:
    """A laptop's card works at its limit by design, and its firmware owns the power limit."""
    has_no_limit = thermal.get("power_watts") and not any(
        thermal.get(key) for key in ("power_limit_watts", "default_power_limit_watts", "min_power_limit_watts")
    )
    # Older laptops' cards have a desktop card's name.
    without_fan = has_no_limit and thermal.get("fan_percent") is None and "GeForce" in str(name)
    return bool(re.search(r"Laptop|Max-Q(?! Workstation)|Mobile|\bMX ?[0-9]", str(name)) or without_fan)


def too_hot_celsius(name: object, thermal: Thermal) -> int | None:
    limit = thermal.get("limit_celsius")
    if not (limit and regulates_itself(name, thermal)):
        return limit
    # Some slow down only two degrees above the limit that they hold.
    highest = max((thermal.get("slowdown_celsius") or 0) - 3, limit + 8)
    return min(highest, thermal.get("shutdown_celsius") or highest)
