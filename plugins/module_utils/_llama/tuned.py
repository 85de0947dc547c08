"""Put a stored result into effect, for as long as what it was measured with has not changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .._core import paths
from .._model.facts import Card
from .._model.model import Model
from .._model.server import Server
from .options import generates, of_model, split_mode, under
from .tuning_results import TuningResult, conditions, outdated, read_result


def tuned_options(model: Model, result: TuningResult) -> dict[str, str]:
    measured = {**result["options"], **result["request"].get("explicit", {})}
    return under(of_model(model), result["options"], split_mode(measured))


def with_tuning(
    server: Server, binary: Path, cards: Sequence[Card], folder: Path = paths.TUNING
) -> tuple[Server, list[str]]:
    """The server with the tuned options under its own, and any warnings."""
    warnings = []

    def tuned(member: Server) -> Model:
        model = member.model
        if not generates(model) or not (result := read_result(member.label, folder)):
            return model
        if changed := outdated(result, conditions(member, binary, cards)):
            warnings.append(
                f"The tuning of '{member.label}' is stale and not applied: its {' and '.join(changed)} changed. "
                "Run tune.yml again, or with llama_tune_state=absent to forget it."
            )
            return model
        return replace(model, options={**model.options, **tuned_options(model, result)})

    return server.with_models(tuned), warnings
