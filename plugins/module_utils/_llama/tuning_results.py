"""Stored results, and the conditions under which they were measured."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, cast

from .._core import paths, records
from .._core.files import fingerprint
from .._model.facts import Card
from .._model.governor_facts import Ceilings
from .._model.server import Server
from .._models.spec import parts_of
from .options import is_tunable, of_model


class Conditions(TypedDict):
    cards: list[str]
    links: dict[str, str | None]
    build: object
    model: dict[str, list[int] | None]
    settings: dict[str, str]
    environment: str


class AskedTuning(TypedDict, total=False):
    prompt_tokens: int
    output_tokens: int
    explicit: dict[str, str]
    # Each only if it is asked for, so that earlier results stay current.
    clients: int
    ngrams: bool
    sweep: str
    speed_loss: int


class Phase(TypedDict):
    speed: float  # tokens a second
    watts: float


class Point(TypedDict):
    kind: str  # stock, power or clock
    cards: dict[str, Ceilings]  # by UUID
    prefill: Phase
    decode: Phase


class Sweep(TypedDict):
    points: list[Point]
    chosen: int


class Measured(TypedDict, total=False):
    options: dict[str, str]
    failure: str | None
    prefill: float
    decode: float
    seconds: float
    runs: int


class TuningResult(TypedDict, total=False):
    options: dict[str, str]  # the chosen ones
    previous: dict[str, str]
    reason: str
    complete: bool
    results: list[Measured]
    request: AskedTuning
    conditions: Conditions
    notes: list[str]
    time: str
    sweep: Sweep


def record_file(name: str, folder: Path = paths.TUNING) -> Path:
    return folder / f"{name}.json"


def read_result(name: str, folder: Path = paths.TUNING) -> TuningResult | None:
    record = records.TUNING.read(record_file(name, folder)) or {}
    whole = all(isinstance(record.get(key), dict) for key in ("conditions", "request", "options"))
    return cast(TuningResult, record) if whole else None


def conditions(server: Server, binary: Path, cards: Sequence[Card]) -> Conditions:
    by_uuid = {card.get("uuid"): card for card in cards}
    return {
        "cards": server.cards,
        "links": {uuid: steady_link(by_uuid.get(uuid, {})) for uuid in server.cards},
        "build": _build(binary),
        "model": {part: _version(Path(part)) for first in server.model.paths.values() for part in parts_of(first)},
        "settings": {name: value for name, value in of_model(server.model).items() if not is_tunable(name)},
        # Records can be read by every user, and an instance's variables cannot.
        "environment": fingerprint(server.environment),
    }


def changes(before: Conditions, now: Conditions) -> list[str]:
    """The names of the conditions that no longer hold. A link that cannot be read is no evidence of a change."""
    old = before.get("links") or {}
    relinked = any(link and old.get(uuid) and link != old[uuid] for uuid, link in now["links"].items())
    return [key for key, value in now.items() if (relinked if key == "links" else before.get(key) != value)]


def outdated(result: TuningResult, now: Conditions) -> list[str]:
    """Writing the chosen number of slots into the inventory is no change."""
    slots = ("parallel", result["options"].get("parallel"))
    return changes(
        result["conditions"], {**now, "settings": dict(item for item in now["settings"].items() if item != slots)}
    )


def steady_link(card: Card) -> str | None:
    """What the link can do. Its present generation says only whether the card is idle."""
    link = card.get("link") or {}
    hop = link.get("narrowest_hop") or {}
    if hop and hop.get("address") != card.get("address"):
        return f"Gen{hop['generation']} x{hop['width']}"
    # The facts raise max_generation to the present one while an unlocked CMP 90HX runs above what it declares.
    generation = min(filter(None, (link.get("max_generation"), link.get("card_max_generation"))), default=None)
    return f"Gen{generation} x{link['width']}" if generation and link.get("width") else None


def _build(binary: Path) -> object:
    if manifest := records.BUILD_MANIFEST.read(binary.parent.parent / "manifest.json"):
        return manifest.get("fingerprint")
    # Someone else's build. The program is a stub, and the kernels are in the libraries.
    return fingerprint({str(path): _version(path) for path in (binary, *binary.parent.glob("lib*.so"))})


def _version(path: Path) -> list[int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]
