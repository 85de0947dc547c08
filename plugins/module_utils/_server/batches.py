"""Which instances have to be restarted together. All others take turns, so that replicas on one host keep serving."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .layout import Stored


def _claims(stored: Stored | None) -> set[object]:
    config = stored.config if stored else {}
    return {*config.get("cards", []), config.get("port"), config.get("status_port")} - {None}


def batches(names: Sequence[str], stored: Mapping[str, Stored], wanted: Mapping[str, Stored]) -> list[list[str]]:
    """One instance may take over another's port, or its memory on a card."""
    found: list[tuple[list[str], set[object]]] = []
    for name in names:
        members, claims = [name], _claims(stored.get(name)) | _claims(wanted.get(name))
        for other in [batch for batch in found if batch[1] & claims]:
            found.remove(other)
            members, claims = other[0] + members, other[1] | claims
        found.append((members, claims))
    # What is only removed goes last, since its successor may be among the others.
    return sorted((members for members, _ in found), key=lambda members: not set(members) & set(wanted))
