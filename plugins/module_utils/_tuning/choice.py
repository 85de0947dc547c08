"""Which speeds give the shortest request. No I/O."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.errors import FleetError
from .._core.inputs import as_tokens

MOST_TOKENS = 1 << 20


@dataclass(frozen=True)
class Workload:
    prompt_tokens: int
    output_tokens: int

    def seconds(self, prefill: float, decode: float) -> float:
        return self.prompt_tokens / prefill + self.output_tokens / decode


def choose_split(results: object, prompt_tokens: object, output_tokens: object) -> dict[str, Any]:
    """The first of the fastest. A result with a speed of null or 0 did not run, and is passed over."""
    workload = Workload(
        as_tokens(prompt_tokens, "choose_split: prompt_tokens", 0, MOST_TOKENS),
        as_tokens(output_tokens, "choose_split: output_tokens", 0, MOST_TOKENS),
    )
    if not workload.prompt_tokens + workload.output_tokens:
        raise FleetError("choose_split: prompt_tokens and output_tokens are both 0. Give a typical request's lengths.")
    if isinstance(results, str) or not isinstance(results, Sequence):
        raise FleetError("choose_split takes a list of {split_mode, prefill, decode}, with speeds in tokens a second.")
    speeds = [[_speed(result, key, index) for key in ("prefill", "decode")] for index, result in enumerate(results)]
    if not (times := {index: workload.seconds(*pair) for index, pair in enumerate(speeds) if all(pair)}):
        raise FleetError("choose_split has nothing to choose from: no result has both speeds above 0.")
    return dict(results[min(times, key=times.__getitem__)])


def _speed(result: object, key: str, index: int) -> float:
    if not isinstance(result, Mapping) or key not in result:
        raise FleetError(f"choose_split: result {index + 1} has no '{key}'. Write {{split_mode, prefill, decode}}.")
    try:
        speed = 0.0 if result[key] is None else float(str(result[key]))
    except ValueError:
        speed = math.nan
    if not 0 <= speed < math.inf:
        raise FleetError(f"choose_split: {key} of result {index + 1} must be tokens a second, not '{result[key]}'.")
    return speed


def crossover(reader: Mapping[str, Any], writer: Mapping[str, Any]) -> float | None:
    """Prompt tokens for each reply token above which `reader` wins. None unless it is faster at prefill alone."""
    saved, lost = 1 / writer["prefill"] - 1 / reader["prefill"], 1 / reader["decode"] - 1 / writer["decode"]
    return float(lost / saved) if saved > 0 and lost > 0 else None
