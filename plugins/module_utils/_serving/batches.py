"""Which instances have to be restarted together. All others take turns, so that replicas on one host keep serving."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from .layout import Stored


def _claims(stored: Stored | None) -> set[object]:
    config = stored.config if stored else {}
    return {*config.get("cards", []), config.get("port"), config.get("status_port")} - {None}


def batches(
    names: Sequence[str], stored: Mapping[str, Stored], wanted: Mapping[str, Stored], running: Collection[str]
) -> list[list[str]]:
    """One instance may take over another's port, or its memory on a card."""
    found: list[tuple[list[str], set[object]]] = []
    for name in names:
        members, claims = [name], _claims(stored.get(name)) | _claims(wanted.get(name))
        for other in [batch for batch in found if batch[1] & claims]:
            found.remove(other)
            members, claims = other[0] + members, other[1] | claims
        found.append((members, claims))
    # What is down goes first, so that it can stand in for a replica. What is only removed waits for its successor.
    order = {tuple(names): (set(names).isdisjoint(wanted), not set(names).isdisjoint(running)) for names, _ in found}
    return [list(members) for members in sorted(order, key=order.__getitem__)]
