"""Stored results, and the conditions under which they were measured."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._core import records
from .._core.files import fingerprint
from .._model.facts import Card
from .._models.spec import parts_of
from .options import TUNABLE, of_instance

FOLDER = Path("/var/lib/gpufleet/tuning")


def record_file(name: str, folder: Path = FOLDER) -> Path:
    return folder / f"{name}.json"


def read_result(name: str, folder: Path = FOLDER) -> dict[str, Any] | None:
    record = records.TUNING.read(record_file(name, folder)) or {}
    return record if all(isinstance(record.get(key), dict) for key in ("conditions", "request", "options")) else None


def conditions(instance: Mapping[str, Any], binary: Path, cards: Sequence[Card]) -> dict[str, Any]:
    by_uuid = {card.get("uuid"): card for card in cards}
    return {
        "cards": list(instance["cards"]),
        "links": {uuid: steady_link(by_uuid.get(uuid, {})) for uuid in instance["cards"]},
        "build": _build(binary),
        "model": {part: _version(Path(part)) for first in instance["files"].values() for part in parts_of(first)},
        "settings": {name: value for name, value in of_instance(instance).items() if name not in TUNABLE},
        # Records can be read by every user, and an instance's variables cannot.
        "environment": fingerprint(instance["environment"]),
    }


def changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The names of the conditions that no longer hold. A link that cannot be read is no evidence of a change."""
    old = before.get("links") or {}
    relinked = any(link and old.get(uuid) and link != old[uuid] for uuid, link in now["links"].items())
    return [key for key in now if (relinked if key == "links" else before.get(key) != now[key])]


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
