"""Choose how a model drafts tokens, where its owner has not said. No I/O."""

from __future__ import annotations

from .._llama.layers import DRAFTING, Decision, Surroundings
from .._llama.memory import Load
from .._llama.options import MTP, SPECULATION
from .._models.shape import Shape
from .experts import SPARE_MIB, Estimate, left_over, usual_context

# Owners report that nothing is left of the gain at four busy slots, which is the default number.
_MOST_SLOTS = 4


def for_draft(load: Load, shape: Shape, draft: Shape, around: Surroundings) -> list[Decision]:
    """Name the kind of a draft model, which llama-server would otherwise load and never use."""
    if not _is_open(load, around):
        return []
    if DRAFTING in around.failed_with:
        return [Decision({SPECULATION: "none"}, "it failed its test with its draft in use")]
    # A small model may have prediction layers of its own, which do not fit another's width.
    is_ours = bool(draft.prediction) and draft.width == shape.width
    if draft.architecture in ("dflash", "eagle3"):
        kind = f"draft-{draft.architecture}"
    else:
        kind = MTP if is_ours or draft.architecture.endswith("-assistant") else "draft-simple"
    return [Decision({SPECULATION: kind}, "its draft is of that kind")]


def for_prediction_layers(
    load: Load, shape: Shape, around: Surroundings, estimate: Estimate, has_experts_in_ram: bool
) -> list[Decision]:
    if not shape.prediction or not _is_open(load, around):
        return []
    slots = load.options.get("parallel", "")
    if DRAFTING in around.failed_with:
        obstacle = "it failed its test with them"
    elif slots.isdigit() and int(slots) > _MOST_SLOTS:
        obstacle = f"they gain nothing with {slots} slots at work"
    elif has_experts_in_ram or not _fits(load, shape, around, estimate):
        obstacle = "its cards have no room for them"
    else:
        return [Decision({SPECULATION: MTP}, "it has prediction layers, and room for them")]
    return [Decision({}, f"its prediction layers are not used, since {obstacle}")]


def _is_open(load: Load, around: Surroundings) -> bool:
    return SPECULATION not in around.lacking and not load.options.keys() & {SPECULATION, "spec-default"}


def _fits(load: Load, shape: Shape, around: Surroundings, estimate: Estimate) -> bool:
    if not load.cards:
        return True
    # With no context set, the server would shorten that to make room.
    options = {"ctx-size": str(usual_context(shape)), **load.options, SPECULATION: MTP}
    options |= {"n-gpu-layers": "all"} if load.places_itself else {}
    return left_over(estimate(options, False), around.room, options) >= -SPARE_MIB
