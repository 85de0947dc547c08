"""Tables for a terminal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence


def table(columns: Sequence[str], rows: Sequence[Mapping[str, str]]) -> list[str]:
    """Lay rows out in columns. A row may leave columns out."""
    lines = [[name.upper() for name in columns], *([row.get(name, "") for name in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
