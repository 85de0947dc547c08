"""What a model's header tells of its experts and its prediction layers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .gguf import Cut, Damaged, read_header, read_leading_fields
from .spec import parts_of

_BLOCK = re.compile(r"blk\.([0-9]+)\.(ffn_(?:up|down|gate|gate_up)_(?:ch)?exps)?")


@dataclass(frozen=True)
class Shape:
    """Sizes are in MiB."""

    architecture: str
    width: int
    blocks: int  # with the prediction layers
    context: int  # that it was trained for
    weights: float
    experts: Mapping[int, float]  # by layer
    used_share: float  # of a layer's experts, by one token
    prediction: float  # of its prediction layers, which are loaded only for speculation


def shape_from(fields: Mapping[str, int | str], tensors: Mapping[str, int]) -> Shape:
    architecture = str(fields.get("general.architecture", ""))

    def number(name: str) -> int:
        return value if isinstance(value := fields.get(f"{architecture}.{name}"), int) else 0

    blocks, experts, prediction = number("block_count"), dict[int, float](), 0.0
    for name, size in tensors.items():
        if not (block := _BLOCK.match(name)):
            continue
        if (layer := int(block[1])) >= blocks - number("nextn_predict_layers"):
            prediction += size / 2**20
        elif block[2]:
            experts[layer] = experts.get(layer, 0) + size / 2**20
    # Some files declare prediction layers that were left out when they were made.
    can_predict = f"blk.{blocks - 1}.nextn.eh_proj.weight" in tensors
    return Shape(
        architecture,
        number("embedding_length"),
        blocks,
        number("context_length"),
        sum(tensors.values()) / 2**20 - prediction,
        experts,
        number("expert_used_count") / (number("expert_count") or 1),
        prediction * can_predict,
    )


def read_shape(first_part: str | Path) -> Shape | None:
    """Return None for a file that is missing or damaged, which other checks report."""
    try:
        headers = [read_header(Path(part)) for part in parts_of(str(first_part))]
    except (OSError, Cut, Damaged):
        return None
    return shape_from(headers[0].fields, {name: size for one in headers for name, size in one.tensors.items()})


def has_experts_or_predicts(first_part: str) -> bool:
    """Tell in a moment whether the whole header is worth reading."""
    try:
        fields = read_leading_fields(Path(first_part))
    except (OSError, ValueError, Cut, Damaged):
        return False
    return any(value for name, value in fields.items() if name.endswith((".expert_count", ".nextn_predict_layers")))
