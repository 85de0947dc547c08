"""What an instance's status port says. The gateway's watch.lua reads it; docs/ansible.md has the format."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .._core.files import fingerprint

READY, DRAIN = "ready", "drain"
# The first line is in the words of HAProxy's agent check, which keeps a remark only after a word on health.
PAUSED = "up drain #paused"


def digest_of(name: str, is_entry: bool = False) -> str:
    """Return what stands for a name on the status port, which asks for no key.

    An entry's name is kept apart from the aliases, since another model may have it as its alias.
    """
    return fingerprint([name, is_entry])


@dataclass(frozen=True)
class ServedModel:
    names: Sequence[str]
    state: str = "loaded"  # on a shelf also loading, unloaded, failed, frozen or leaving
    slots: int | None = None
    context: int | None = None
    speed: float | None = None
    entry: str = ""  # its name in the inventory


@dataclass(frozen=True)
class PortReport:
    word: str
    process: str  # differs at each start
    models: Sequence[ServedModel] = ()
    paused_until: float | None = None
    has_fault: bool = False  # it drains for a reason that may last
    port: int = 0  # that the models are on

    def text(self) -> str:
        lines = [self.word, f"process {self.process} {self.port}", *["fault"] * self.has_fault]
        if self.paused_until:
            lines.append(f"until {'resumed' if math.isinf(self.paused_until) else int(self.paused_until)}")
        for model in self.models:
            figures = " ".join(str(figure or "-") for figure in (model.slots, model.context, model.speed))
            digests = [*map(digest_of, model.names), digest_of(model.entry, is_entry=True)]
            lines += [f"model {digest} {model.state} {figures}" for digest in digests]
        return "".join(f"{line}\n" for line in lines)
