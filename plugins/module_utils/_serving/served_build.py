"""Point the link `current` back at the build in service after the servers have turned a new one down."""

from __future__ import annotations

from pathlib import Path

from .._build.store import Store
from .._deployed.layout import Layout


def point_back(layout: Layout, refused: Path) -> bool:
    new = Store.holding(refused)
    served = {Store.holding(Path(one.settings.binary)) for one in layout.read_all().values() if not one.named_build}
    old = served.pop() if len(served) == 1 else None
    if new and old and new[0] == old[0] and new[0].current == new[1] != old[1]:
        new[0].go_back(old[1])
        return True
    return False
