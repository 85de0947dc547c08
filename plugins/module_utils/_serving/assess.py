"""Observe the host, compare it with the inventory, and check what is due. Changes nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._cooling.state import resting_now
from .._core.errors import FleetError
from .._core.files import read_text
from .._core.process import has_account
from .._llama.tuned import with_tuning
from .._model.change import Action, Change
from .._model.facts import Card
from .._model.server import Server
from . import checks
from .compare import compare
from .configure import configure, read_flags
from .deployed import Deployed
from .fit import fit_warnings
from .layout import STANDARD
from .observe import Observed, observe
from .services import Services

ARGUMENTS = {
    "host": {"type": "str", "required": True},
    "servers": {"type": "list", "elements": "dict", "required": True},
    # Apart from the servers: a nested no_log value reaches syslog whenever repr() escapes it.
    "api_keys": {"type": "dict", "default": {}, "no_log": True},
    "binary": {"type": "path"},
    "unit": {"type": "str"},
    "cards": {"type": "list", "elements": "dict", "default": []},
    "systemd": {"type": "bool", "required": True},
    "python": {"type": "path", "required": True},
}
_UNSUPERVISED = (
    "This host has no systemd, so llama-server runs detached. Nothing restarts it after a crash or a reboot, "
    "until this playbook runs again."
)


@dataclass(frozen=True)
class Request:
    host: str
    servers: Sequence[Server]
    api_keys: Mapping[str, str]
    binary: Path | None
    unit: str | None  # its text
    cards: Sequence[Card]
    services: Services

    @classmethod
    def from_arguments(cls, params: Mapping[str, Any]) -> Request:
        return cls(
            params["host"],
            [Server.from_json(server) for server in params["servers"]],
            params["api_keys"],
            # Each instance is tied to one build, so a switch of the link changes nothing until its flags are checked.
            Path(params["binary"]).resolve() if params["binary"] else None,
            params["unit"] and params["unit"].strip(),
            params["cards"],
            Services(STANDARD, params["systemd"], params["python"]),
        )

    @property
    def user(self) -> str:
        """For the checks. Before the first change the service's own does not exist."""
        return self.services.layout.user if has_account(self.services.layout.user) else "nobody"


@dataclass(frozen=True)
class Assessment:
    found: Mapping[str, Observed]
    wanted: Mapping[str, Deployed]
    changes: Mapping[str, Change]
    warnings: Sequence[str]

    @property
    def interrupts(self) -> bool:
        return any(name in self.found and self.found[name].process for name in self.changes)

    def diff(self) -> list[dict[str, str]]:
        entries = []
        for name, change in self.changes.items():
            old, new = self.found[name].deployed if name in self.found else None, self.wanted.get(name)
            note = ", changed" if old and new and old.api_key and old.api_key != new.api_key else ""
            path = str(STANDARD.config_file(name))
            sides = {"before": old.shown() if old else "", "after": new.shown(note) if new else ""}
            # Neither a fault nor a build to come shows in the file.
            shows = sides["before"] != sides["after"] and (new or change.action is Action.REMOVE)
            entries.append(
                {"before_header": path, "after_header": path, **sides} if shows else {"prepared": str(change)}
            )
        return entries


def outdated(files: Mapping[str, str]) -> list[str]:
    def is_current(path: Path, text: str) -> bool:
        return read_text(path) == text.strip() and path.stat().st_mode & 0o7777 == 0o644

    return [name for name, text in files.items() if not is_current(Path(name), text)]


def check_host(request: Request) -> None:
    """What needs no build."""
    our_ports = request.services.layout.ports()
    for server in request.servers:
        checks.check_ports(server, our_ports)
        checks.check_readable(server, request.user)


def assess(request: Request, build_to_come: bool = False, driver_to_come: bool = False) -> Assessment:
    """With `build_to_come`, a missing binary is no fault. With `driver_to_come`, nothing is tried on the cards."""
    check_host(request)
    wanted, warnings = _wanted(request, build_to_come)
    if request.servers and not request.services.systemd:
        warnings.append(_UNSUPERVISED)
    hot = resting_now({server.name: server.cards for server in request.servers})
    warnings += [f"'{name}' is left as it is while the cooling governor holds it. Run again later." for name in hot]
    found = {name: observed for name, observed in observe(request.services).items() if name not in hot}
    servers = [server for server in request.servers if server.name not in hot]
    changes = compare({server.name: wanted.get(server.name) for server in servers}, found)
    due = [server for server in servers if server.name in changes and server.name in wanted and not driver_to_come]
    for server in due:
        checks.check_flags(server, wanted[server.name].launch, request.user)
    if due:
        warnings += fit_warnings({name: goal.load for name, goal in wanted.items()}, request.cards, request.user)
    return Assessment(found, {name: goal for name, goal in wanted.items() if name not in hot}, changes, warnings)


def _wanted(request: Request, build_to_come: bool) -> tuple[dict[str, Deployed], list[str]]:
    binary, layout = request.binary, request.services.layout
    if not (binary and binary.is_file()):
        if request.servers and not build_to_come:
            raise FleetError(f"llama_server_binary: {binary} does not exist. Run the llama_cpp role first.")
        return {}, []
    tuned = [with_tuning(server, binary, request.cards) for server in request.servers]
    servers = {server.name: server for server, __ in tuned}
    flags = read_flags(list(servers.values()), binary, request.user)
    wanted = {
        name: configure(server, binary, flags, request.api_keys.get(name), layout.key_file(name), request.unit)
        for name, server in servers.items()
    }
    return wanted, [warning for __, warnings in tuned for warning in warnings]
