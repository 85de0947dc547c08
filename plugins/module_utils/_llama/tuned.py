"""Put a stored result into effect, for as long as what it was measured with has not changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._model.facts import Card
from .options import generates, of_instance, split_mode, under
from .tuning_results import FOLDER, changes, conditions, read_result


def tuned_options(instance: Mapping[str, Any], record: Mapping[str, Any]) -> dict[str, str]:
    measured = {**record["options"], **record["request"].get("explicit", {})}
    return under(of_instance(instance), record["options"], split_mode(measured))


def with_tuning(
    instance: Mapping[str, Any], binary: Path, cards: Sequence[Card], folder: Path = FOLDER
) -> tuple[dict[str, Any], list[str]]:
    """The planned instance with the tuned options under its own, and any warnings."""
    if not generates(instance) or not (record := read_result(instance["name"], folder)):
        return dict(instance), []
    if changed := changes(record["conditions"], conditions(instance, binary, cards)):
        return dict(instance), [
            f"The tuning of '{instance['name']}' is stale and not applied: its {' and '.join(changed)} changed. "
            "Run tune.yml again, or with llama_tune_state=absent to forget it."
        ]
    return {**instance, "options": {**tuned_options(instance, record), **instance["options"]}}, []
