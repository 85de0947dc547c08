"""What is asked of a host, and what the readers of its services share."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._model.server import Endpoint


@dataclass(frozen=True)
class Question:
    instances: Sequence[str] = ()  # that the inventory wants
    disabled: Sequence[str] = ()  # those of them with enabled: false
    gateway: bool = False  # likewise
    ignored_cards: object = None
    address: str | None = None  # by which the controller reaches the host, unless it is the host
    patience: float = 3  # seconds without an answer, after which a service counts as frozen

    def url(self, endpoint: Endpoint) -> str:
        """For a client on the controller, if the listener's address allows that."""
        return f"{endpoint.url(self.address)}/v1"


def may_read(folder: Path) -> bool:
    """The services' keys, records and sockets are closed to other users, to whom they would seem absent."""
    return os.geteuid() in (0, folder.stat().st_uid)
