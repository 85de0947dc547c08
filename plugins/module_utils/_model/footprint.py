"""Tell whether an instance already runs as the inventory asks, without a further call to its host."""

from __future__ import annotations

import json
from collections.abc import Sequence

from .._core.files import fingerprint


def footprint(entry: object, files: Sequence[str], address: str, ports: Sequence[int]) -> str:
    """Return a fingerprint of an instance's entry in the inventory, and of what it needs of its host."""
    # As its record has it, where every key is text.
    return fingerprint(json.loads(json.dumps([entry, files, address, ports], default=str)))
