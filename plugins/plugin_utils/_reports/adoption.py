"""What `adopt` prints for a host. No I/O."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils._adopt.instances import Adoption
from ...module_utils._instances.endpoints import VARIABLE
from .._adding.inventory_file import InventoryFile
from .._inventory.editing import as_yaml


@dataclass(frozen=True)
class HostAdoption:
    adoption: Adoption
    file: InventoryFile | None  # that gets the entries


def adoption_text(host: str, adoption: Adoption) -> str:
    """Return YAML, with all else as its comments, so that the whole of it can be pasted."""
    if not adoption.instances:
        heading = "nothing new to adopt."
    elif adoption.joined:
        heading = f"add these to its instances. The models under '{adoption.joined}' join those that are there."
    else:
        heading = "add these to its instances."
    entries = as_yaml({VARIABLE: adoption.instances}) if adoption.instances else ""
    remarks = "".join(f"# {' '.join(line.splitlines())}\n" for line in _remarks(adoption))
    return f"# {host}: {heading}\n{entries}{remarks}"


def _remarks(adoption: Adoption) -> Iterator[str]:
    if adoption.known:
        yield f"Already in the inventory: {', '.join(adoption.known)}."
    whose: dict[str, dict[str, None]] = {}
    for name, note in adoption.notes:
        whose.setdefault(note, {})[name] = None
    if whose:
        yield "Not carried over:"
        yield from (f"  {', '.join(names)}: {note}" for note, names in whose.items())
    if adoption.steps:
        yield "Before `make up`:"
        yield from (f"  {step}" for step in adoption.steps)
