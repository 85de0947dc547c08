"""How fast a host's network is, and how long a model's weights take to cross it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from .._core.files import read_text

_GIGABIT = 1000
# What Wi-Fi tends to carry, whatever rate it has agreed on.
_WIFI_MBIT = 200
# Of Ethernet's bits, after the headers.
_PAYLOAD = 0.94
_LONG_SECONDS = 60


def link_mbit(root: Path = Path("/")) -> int | None:
    """Return the speed of the interface that has the default route. A virtual one may not tell it."""
    routes = re.findall(r"(?m)^(\S+)\t0{8}\t\w+\t\w+\t\d+\t\d+\t(\d+)\t0{8}", read_text(root / "proc/net/route") or "")
    if not routes:
        return None
    interface = root / "sys/class/net" / min(routes, key=lambda route: int(route[1]))[0]
    if (interface / "wireless").exists():
        return _WIFI_MBIT
    speed = read_text(interface / "speed") or ""
    return int(speed) if speed.isdigit() and int(speed) else None


def _slower(one: int | None, other: int | None) -> int:
    return min(one or _GIGABIT, other or _GIGABIT)


def load_seconds(parts: Sequence[tuple[float, int | None]], own_mbit: int | None) -> float:
    """Return how long it takes to send the parts one after another. Each is a size in bytes and a worker's link."""
    return sum(size * 8 / (_slower(mbit, own_mbit) * 1e6 * _PAYLOAD) for size, mbit in parts)


def shown_time(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def slow_network(parts: Sequence[tuple[float, int | None]], own_mbit: int | None) -> str | None:
    """Return the end of a warning about a slow load, if one is due."""
    seconds, slowest = load_seconds(parts, own_mbit), min(_slower(mbit, own_mbit) for __, mbit in parts)
    if seconds < _LONG_SECONDS and slowest >= _GIGABIT:
        return None
    known = slowest in (own_mbit, *(mbit for __, mbit in parts))
    return (
        f"{sum(size for size, __ in parts) / 1e9:.1f} GB of weights cross a network of {'' if known else 'perhaps '}"
        f"{slowest:,} Mbit/s, so expect about {shown_time(seconds)} for a load that the workers have not cached"
    )
