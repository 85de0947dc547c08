"""Cards that a server borrows from other hosts. That server is the head, and each card has a worker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class RemoteCard:
    """A worker, as its head knows it."""

    host: str
    name: str  # of the worker's service
    address: str
    port: int
    authority: str  # the certificate with which its host signs
    variant: str  # which of the worker's builds and environments to run
    source: str  # of that build
    # A change of these restarts nothing.
    label: str = field(compare=False)
    memory_mib: int = field(compare=False)
    link_mbit: int | None = field(compare=False)

    def __str__(self) -> str:
        return f"{self.label} on {self.host}"


@dataclass(frozen=True)
class Lender:
    """One entry of an instance's remote_cards, and what this run has learnt from that host."""

    host: str
    selection: object  # of its cards, as written
    in_run: bool = True
    cards: Sequence[RemoteCard] = ()  # empty until the host has set its workers up
    delay: str = ""  # why the head cannot be changed now

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Lender:
        return cls(**{**data, "cards": [RemoteCard(**card) for card in data["cards"]]})
