"""Tell whether two files are the same model, in whatever quantisation."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from .gguf import Cut, Damaged, read_leading_fields


class Identity(TypedDict):
    shape: str
    title: str  # as its header has it; empty if that is no model's name


def identities_of(files: Mapping[str, str]) -> dict[str, Identity]:
    """Identify those of these files that can be read."""
    found = {}
    for label, path in files.items():
        try:
            fields = read_leading_fields(Path(path))
        except (OSError, ValueError, Cut, Damaged):
            continue
        architecture, title = fields.get("general.architecture"), str(fields.get("general.name", ""))
        width = fields.get(f"{architecture}.embedding_length")
        experts = fields.get(f"{architecture}.expert_count")
        # Some quantisations drop the prediction layers.
        layers = int(fields.get(f"{architecture}.block_count", 0))
        layers -= int(fields.get(f"{architecture}.nextn_predict_layers", 0))
        shape = f"{architecture}, {layers} layers of width {width}" + f", {experts} experts" * bool(experts)
        # A converter writes its folder's name there, which may be anything. A model's own has its size.
        found[label] = Identity(shape=shape, title=title if re.search(r"(?i)\d[bm]\b", title) else "")
    return found


def are_alike(one: Identity, other: Identity) -> bool:
    """Compare shapes, and then titles, to which publishers add words of their own at either end."""
    first, second = (re.sub(r"[^a-z0-9]", "", identity["title"].lower()) for identity in (one, other))
    return one["shape"] == other["shape"] and (first in second or second in first)


def describe(identity: Identity) -> str:
    return f"{identity['title']} ({identity['shape']})" if identity["title"] else identity["shape"]
