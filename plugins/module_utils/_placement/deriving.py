"""Derive one model's settings from its header and its surroundings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .._llama.layers import Decision, Surroundings
from .._llama.memory import Load, estimate
from .._llama.options import PLACING, Options
from .._models.shape import has_experts_or_predicts, read_shape
from .experts import can_be_placed, place_experts, usual_context
from .speculation import for_draft, for_prediction_layers


@dataclass(frozen=True)
class Deriver:
    user: str
    _estimates: dict[str, dict[str, int]] = field(default_factory=dict)

    def estimate(self, load: Load, alone: bool) -> Mapping[str, int]:
        if (key := repr((load, alone and "ctx-size" not in load.options))) not in self._estimates:
            self._estimates[key] = estimate(load, self.user, alone)
        return self._estimates[key]

    def choices(self, load: Load, around: Surroundings, can_estimate: bool = True) -> list[Decision] | None:
        """Return None if a mixture of experts fits in no way. Raises FleetError if llama.cpp gives no estimate."""
        if not (shape := read_shape(load.files["model"])):
            return []
        draft = read_shape(load.files["draft"]) if "draft" in load.files else None
        drafting = for_draft(load, shape, draft, around) if draft else []
        if not can_estimate:
            return drafting

        def with_options(options: Options, alone: bool) -> Mapping[str, int]:
            return self.estimate(replace(load, options=options), alone)

        if not (plan := place_experts(load, shape, around, with_options)):
            return None
        if "draft" not in load.files:
            drafting = for_prediction_layers(load, shape, around, with_options, bool(plan.choices or plan.in_ram))
        return [*plan.choices, *drafting]


def least_options(load: Load) -> dict[str, str]:
    """Return what makes a mixture that is ours to place take the least of its cards, and nothing for another model."""
    shape = read_shape(load.files["model"]) if has_experts_or_predicts(load.files["model"]) else None
    if not shape or not can_be_placed(load, shape) or load.options.keys() & set(PLACING) or load.places_itself:
        return {}
    return {"cpu-moe": "on", "ctx-size": load.options.get("ctx-size", str(usual_context(shape)))}
