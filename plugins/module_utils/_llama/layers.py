"""A model's settings have three layers: the owner's, those that tuning has measured, and those that are derived."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._model.model import Model
from .options import Options, canonical_name, describe, of_model

TUNED, DERIVED = "tuned", "derived"
DRAFTING, PLACEMENT = "drafting", "placement"


@dataclass(frozen=True)
class Decision:
    """Options that the owner did not write, with the reason. One without options says why something is left out."""

    options: Options
    why: str
    layer: str = DERIVED

    def __str__(self) -> str:
        # A pattern of tensors is not for people to read.
        shown = "override-tensor" if "override-tensor" in self.options else describe(self.options)
        return f"{shown} ({self.layer}): {self.why}" if self.options else self.why


@dataclass(frozen=True)
class Surroundings:
    """What a model's settings are derived from, besides the model. Sizes are in MiB, and cards go by UUID."""

    free: Mapping[str, int]  # if it and its neighbours all stay whole on their cards
    room: Mapping[str, int]  # what it may fill, if they do not
    links: Mapping[str, float | None]  # in GB/s
    ram: int
    pinnable: int
    is_swapped: bool = False  # a shelf unloads it for other models
    lacking: Sequence[str] = ()  # the options that its build lacks, or that its owner has turned off
    failed_with: Sequence[str] = ()  # DRAFTING or PLACEMENT, which are then given up or made more careful


@dataclass(frozen=True)
class Layers:
    """What lies under the owner's options. Deriving takes seconds, so a record keeps it with its inputs."""

    choices: Sequence[Decision] = field(default_factory=list)
    around: Surroundings | None = None  # None for a model with nothing to derive
    inputs: str = ""  # a fingerprint of all models on the host
    own_inputs: str = ""  # and one of this model
    held: Mapping[str, int] = field(default_factory=dict)  # the MiB that other programs had of each card

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Layers:
        around = record.get("around") and Surroundings(**record["around"])
        return cls(**{**record, "choices": [Decision(**one) for one in record.get("choices", ())], "around": around})

    def options(self, layer: str) -> dict[str, str]:
        return options_of([choice for choice in self.choices if choice.layer == layer])


def options_of(choices: Sequence[Decision]) -> dict[str, str]:
    return {name: value for choice in choices for name, value in choice.options.items()}


def merged(model: Model, *lower: Options) -> Model:
    """Put options under a model's own, each layer under those before it. A switch that is turned off stays off."""
    options = dict(model.options)
    for layer in lower:
        taken = {*map(canonical_name, options), *of_model(model)}
        options |= {name: value for name, value in layer.items() if name not in taken}
    return replace(model, options=options)
