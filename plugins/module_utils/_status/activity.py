"""How busy and how fast a llama-server is. Nothing here makes it generate, or wakes it."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from .._llama.client import Client

_SECONDS = 2
_RECENT_REPLIES = 5
_TIMING = re.compile(
    r"(?<!prompt) eval time = *(\d+\.\d+) ms / *(\d+) tokens \( *[\d.]+ ms per token, *(\d+\.\d+) tokens per second\)"
)


@dataclass(frozen=True)
class ServerActivity:
    asleep: bool = False
    build: str | None = None
    slots: int | None = None
    busy_slots: int | None = None
    why_unknown: str = ""


def read_activity(client: Client, shelved: str = "") -> ServerActivity:
    # Otherwise a router would load the model to answer.
    query = f"?model={shelved}&autoload=false" if shelved else ""
    props, why = _get(client, f"/props{query}")
    if not isinstance(props, dict):
        return ServerActivity(why_unknown=why)
    build, total = props.get("build_info"), props.get("total_slots")
    # Asking for the slots would load the model again.
    if props.get("is_sleeping"):
        return ServerActivity(True, build, total, 0)
    slots, why = _get(client, f"/slots{query}")
    if not isinstance(slots, list):
        return ServerActivity(False, build, total, why_unknown=why)
    return ServerActivity(False, build, len(slots), sum(bool(slot.get("is_processing")) for slot in slots))


def _get(client: Client, path: str) -> tuple[object, str]:
    """The reply, and the reason to give if it is of no use."""
    try:
        code, text = client.request(path, None, _SECONDS)
        if code == 200:
            return json.loads(text), f"{path} has an unknown format"
    except ValueError:
        return None, f"{path} could not be read"
    reasons = {0: f"{path} did not answer in {_SECONDS} s", 401: "it refuses its stored key", 501: f"{path} is off"}
    return None, reasons.get(code, f"{path} answered with status {code}")


def recent_speed(log: str) -> float | None:
    """Tokens a second over the last replies that this process finished."""
    # The journal also has the lines of earlier processes, which may have served another model.
    timings = _TIMING.findall(log.rpartition("listening on http")[2])
    # The first token comes with the prompt, so a reply of one token has no speed.
    replies = [(float(ms), float(rate)) for ms, tokens, rate in timings if int(tokens) > 1 and float(ms)]
    if not (recent := replies[-_RECENT_REPLIES:]):
        return None
    return round(sum(ms * rate for ms, rate in recent) / sum(ms for ms, __ in recent), 2)
