"""Read a server's reply to the test question, and tell garbage from an answer. No I/O."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from .._core.errors import FleetError

_REPEATS, _SHARE = 6, 0.75


@dataclass(frozen=True)
class Answer:
    text: str
    is_garbage: bool = False
    is_undrafted: bool = False  # it is long enough for a draft, and had none


def read_answer(body: str) -> Answer:
    try:
        reply = json.loads(body)
        if "results" in reply:
            return Answer(f"(a relevance score of {reply['results'][0]['relevance_score']:.3f})")
        if "data" in reply:
            # JSON has no NaN, so llama-server writes null.
            numbers = reply["data"][0]["embedding"]
            return Answer(
                f"(an embedding of {len(numbers)} {'numbers' if any(numbers) else 'zeros'})", not any(numbers)
            )
        message, tokens = reply["choices"][0]["message"], reply["usage"]["completion_tokens"]
        if tokens > 0:
            text = " ".join(str(message.get("content") or message.get("reasoning_content") or "").split())
            is_long, drafted = tokens >= _REPEATS, reply.get("timings", {}).get("draft_n")
            return Answer(text, is_long and _repeats_itself(text.replace(" ", "")), is_long and not drafted)
    except (ValueError, LookupError, TypeError):
        pass
    raise FleetError(f"the server generated nothing: {body[:300]}")


def _repeats_itself(text: str) -> bool:
    """Say whether most of a text is one piece over and over. Repeated spaces and control tokens leave none."""
    runs = (len(found[0]) for found in re.finditer(rf"(.{{1,40}}?)\1{{{_REPEATS - 1},}}", text))
    return max(runs, default=0) >= _SHARE * len(text)
