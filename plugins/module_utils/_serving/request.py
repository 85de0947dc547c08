"""What a run asks of one host's instances."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._core.process import has_account
from .._deployed.layout import STANDARD
from .._deployed.services import Services
from .._model.facts import Card
from .._model.server import Server
from .._models.identity import Identity, identities_of
from .._remote.borrowing import with_known_workers

REQUEST_ARGUMENTS = {
    "host": {"type": "str", "required": True},
    "servers": {"type": "list", "elements": "dict", "required": True},
    # Apart from the servers: a nested no_log value reaches syslog whenever repr() escapes it.
    "api_keys": {"type": "dict", "default": {}, "no_log": True},
    "binary": {"type": "path"},
    "named_binaries": {"type": "dict", "default": {}},
    "disabled": {"type": "list", "elements": "str", "default": []},
    "is_unset": {"type": "bool", "default": False},
    "build_variables": {"type": "dict", "default": {}},
    "unit": {"type": "str"},
    "cards": {"type": "list", "elements": "dict", "default": []},
    "systemd": {"type": "bool", "required": True},
    "python": {"type": "path", "required": True},
}


@dataclass(frozen=True)
class ServingRequest:
    host: str
    servers: Sequence[Server]
    api_keys: Mapping[str, str]
    binary: Path | None
    unit: str | None  # its text
    cards: Sequence[Card]
    services: Services
    named_binaries: Mapping[str, Path] = field(default_factory=dict)
    disabled: Collection[str] = ()
    build_variables: Mapping[str, object] = field(default_factory=dict)
    is_unset: bool = False  # the inventory says nothing of instances
    # What each model has failed its test with in this run, by its label.
    failed: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def from_arguments(cls, params: Mapping[str, Any]) -> ServingRequest:
        servers = [Server.from_json(server) for server in params["servers"]]
        return cls(
            params["host"],
            [
                with_known_workers(server, STANDARD.read(server.name), STANDARD.supervised(server.name))
                if server.lenders
                else server
                for server in servers
            ],
            params["api_keys"],
            # Each instance is tied to one build, so a switch of the link changes nothing until its flags are checked.
            Path(params["binary"]).resolve() if params["binary"] else None,
            params["unit"] and params["unit"].strip(),
            params["cards"],
            Services(STANDARD, params["systemd"], params["python"]),
            {name: Path(path).resolve() for name, path in params["named_binaries"].items()},
            params["disabled"],
            params["build_variables"],
            params["is_unset"],
        )

    def binary_of(self, server: Server) -> Path | None:
        """Return the instance's llama-server, or None while that is still to be built."""
        binary = self.named_binaries.get(server.build) if server.build else self.binary
        return binary if binary and binary.is_file() else None

    def identities(self) -> dict[str, Identity]:
        """Say which model each name stands for, so that a gateway pools no unlike ones."""
        models = [member for server in self.servers for member in server.members]
        return identities_of({one.label: one.model.paths["model"] for one in models if "model" in one.model.files})

    @property
    def user(self) -> str:
        """Return the user to run the checks as. Before the first change, the service's own does not exist."""
        return self.services.layout.user if has_account(self.services.layout.user) else "nobody"
