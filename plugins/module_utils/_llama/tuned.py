"""Put a stored result into effect, for as long as what it was measured with has not changed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .._core import paths
from .._model.facts import Card
from .._model.model import Model
from .._model.server import Server
from .options import canonical_name, generates, of_model, split_mode, under
from .tuning_results import TuningResult, conditions, outdated, read_result


def tuned_options(model: Model, result: TuningResult) -> dict[str, str]:
    measured, written = (
        {**result["options"], **result["request"].get("explicit", {})},
        {*map(canonical_name, model.options)},
    )
    kept = under(of_model(model), result["options"], split_mode(measured))
    return {name: value for name, value in kept.items() if name not in written}


def current_tuning(
    member: Server, binary: Path, cards: Sequence[Card], folder: Path = paths.TUNING
) -> tuple[dict[str, str], list[str]]:
    """Return the tuned options that hold for one model, and any warning."""
    if member.lenders or not generates(member.model) or not (result := read_result(member.label, folder)):
        return {}, []
    if changed := outdated(result, conditions(member, binary, cards)):
        return {}, [
            f"The tuning of '{member.label}' is stale and not applied: its {' and '.join(changed)} changed. "
            "Run `make tune` again, or add ARGS='-e llama_tune_state=absent' to forget it."
        ]
    return tuned_options(member.model, result), []
