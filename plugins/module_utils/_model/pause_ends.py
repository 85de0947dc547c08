"""When the pauses of a stored record end."""

from __future__ import annotations

import math
import time


def lasting(given: object) -> dict[str, float]:
    """Return the ends that are still to come. That of a pause without an end is infinite."""
    ends = {key: math.inf if end is None else end for key, end in given.items()} if isinstance(given, dict) else {}
    return {key: end for key, end in ends.items() if isinstance(end, (int, float)) and end > time.time()}
