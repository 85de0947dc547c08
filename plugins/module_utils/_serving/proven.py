"""Which models of a shelf have answered, and with which settings, so that a rerun need not load them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from .._core import records
from .layout import Layout


def read_proven(layout: Layout, name: str) -> dict[str, str]:
    stamps = (records.PROVEN.read(layout.proven_file(name)) or {}).get("stamps")
    return stamps if isinstance(stamps, dict) else {}


def store_proven(layout: Layout, name: str, stamps: Mapping[str, str]) -> None:
    if stamps != read_proven(layout, name):
        # On a full disk, the next run loads the models again instead.
        with contextlib.suppress(OSError):
            layout.proven_file(name).parent.mkdir(parents=True, exist_ok=True)
            records.PROVEN.write(layout.proven_file(name), {"stamps": stamps})
