"""Observe the host, compare it with the inventory, and check what is due. Changes nothing."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._build.fixes import SAFE_EVICTION, has_fix
from .._cooling.state import resting_now
from .._core.errors import FleetError, all_errors
from .._core.process import has_account
from .._deployed.children import read_children
from .._deployed.configure import configure, read_flags, without_web_pages
from .._deployed.layout import STANDARD
from .._deployed.observe import Observed, observe
from .._deployed.pauses import read_pauses
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._host.system import ram_mib
from .._llama.tuned import with_tuning
from .._model.change import Action, Change
from .._model.facts import Card
from .._model.server import Server
from .._models.identity import Identity, identities_of
from .._placement import prompt_cache
from .._placement.auto_cards import place_all
from .._placement.memory_needs import fit_warnings, network_warning
from .._placement.shelf_room import capacity_of
from .._remote.borrowing import ask_workers, check_unit, with_known_workers
from . import checks
from .compare import compare

ARGUMENTS = {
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
_UNSUPERVISED = (
    "This host has no systemd, so llama-server runs detached. Nothing restarts it after a crash or a reboot, "
    "until this playbook runs again."
)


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


@dataclass(frozen=True)
class Assessment:
    found: Mapping[str, Observed]
    wanted: Mapping[str, Deployed]
    changes: Mapping[str, Change]
    warnings: Sequence[str]
    paused: Mapping[str, str] = field(default_factory=dict)  # each with how long
    held: Sequence[str] = ()  # left as they are, whatever the inventory says
    cards: Sequence[Card] = ()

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


def check_host(request: ServingRequest) -> None:
    """Run the checks that need no build."""
    if request.is_unset:
        checks.refuse_unset(request.host, request.services.layout.names())
    our_ports = request.services.layout.ports()
    with all_errors() as check:
        for server in request.servers:
            with check():
                checks.check_ports(server, our_ports)
            with check():
                checks.check_readable(server, request.user)
        if request.servers:
            checks.check_system_config()


def assess(request: ServingRequest, build_to_come: bool = False, driver_to_come: bool = False) -> Assessment:
    """Compare the host with the request, and check each instance that is to change.

    With `build_to_come`, a missing binary is no fault. With `driver_to_come`, nothing is tried on the cards.
    """
    check_host(request)
    placed, wanted, warnings = _wanted(request, build_to_come)
    if request.servers and not request.services.systemd:
        warnings.append(_UNSUPERVISED)
    held = resting_now({server.name: server.cards for server in placed})
    warnings += [f"'{name}' is left as it is while the cooling governor holds it. Run again later." for name in held]
    delays = {server.name: lender.delay for server in placed for lender in server.lenders if lender.delay}
    warnings += [f"'{name}' is left as it is, since {why}. Run again later." for name, why in delays.items()]
    held += delays
    found = {name: observed for name, observed in observe(request.services).items() if name not in held}
    servers = [server for server in placed if server.name not in held]
    paused = read_pauses(request.services.layout).among({server.name: server.cards for server in servers})
    changes = compare({server.name: wanted.get(server.name) for server in servers}, found, paused, request.disabled)
    due = [server for server in servers if server.name in changes and server.name in wanted and not driver_to_come]
    for server in due:
        goal, stored = wanted[server.name], found[server.name].deployed if server.name in found else None
        checks.check_flags(server, goal.launch, request.user)
        if goal.remote and not build_to_come and server.name not in paused:
            ask_workers(server.name, goal, request.services.python)
        for member in server.members if server.shelf else ():
            if goal.shelved[member.shelved] != (stored and stored.shelved.get(member.shelved)):
                checks.check_flags(member, goal.shelved[member.shelved].launch, request.user)
    unchanged = [name for name, one in found.items() if one.deployed and one.deployed == wanted.get(name)]
    warnings += _of_deaths(request.services, [name for name in unchanged if name in changes])
    if due:
        warnings += fit_warnings(wanted, request.cards, request.user)
    warnings += _of_heads(request, servers, changes)
    warnings += _of_frozen_models(found)
    wanted = {name: goal for name, goal in wanted.items() if name not in held}
    return Assessment(found, wanted, changes, warnings, paused, held, request.cards)


def _of_deaths(services: Services, names: Sequence[str]) -> Iterator[str]:
    """Warn of instances that are about to start with the very settings that they died of."""
    for name in names:
        if failure := services.last_failure(name):
            yield f"'{name}' has died with these settings, since {failure['cause']}. {failure['fix']}"


def _of_frozen_models(found: Mapping[str, Observed]) -> Iterator[str]:
    for name, one in found.items():
        if one.deployed and one.deployed.router and one.process and not one.hung:
            for key, child in (read_children(one.deployed) or {}).items():
                if child.is_frozen(10):
                    yield f"'{name}.models.{key}' does not answer. Its shelf ends it within a minute."


def _of_heads(request: ServingRequest, servers: Sequence[Server], changes: Collection[str]) -> Iterator[str]:
    for server in (server for server in servers if server.remote_cards):
        if server.name in changes:
            yield from network_warning(server, request.cards)
        elif (head := request.services.layout.supervised(server.name)) and head.rests:
            yield f"'{server.name}' takes no requests for now, since {head.why}."


def _wanted(request: ServingRequest, build_to_come: bool) -> tuple[list[Server], dict[str, Deployed], list[str]]:
    """Return the servers on their cards, what is to be stored for each, and warnings."""
    layout, remarks = request.services.layout, dict[str, list[str]]()
    stored = layout.read_all()
    caches, remarks[""] = prompt_cache.plan_caches(request.servers, stored, request.cards, ram_mib())
    flags_of = functools.cache(lambda binary: read_flags(binary, request.user))

    def made_for(given: Server) -> Deployed | None:
        if not (binary := request.binary_of(given)):
            if build_to_come:
                return None
            variable = f"{given.where}.build" if given.build else "llama_server_binary"
            missing = request.named_binaries.get(given.build, request.binary)
            raise FleetError(f"{variable}: {missing} does not exist. Run the llama_cpp role first.")
        if given.lenders and not any(lender.delay for lender in given.lenders):
            check_unit(given, binary)
        server, remarks[given.name] = (given, []) if given.lenders else with_tuning(given, binary, request.cards)
        cached = prompt_cache.with_cache(server, caches.get(server.name, prompt_cache.DEFAULT_MIB))
        flags, key = flags_of(binary), request.api_keys.get(server.name)
        server = cached if prompt_cache.FLAG in flags else server
        remarks[given.name] += checks.cache_warnings(server, binary)
        if not key:
            server, warnings = without_web_pages(server, flags)
            remarks[given.name] += warnings
        made = configure(server, binary, flags, key, layout.key_file(server.name), request.unit)
        return made.made_from({**request.build_variables, "instance": server.as_written})

    given = [one.with_room(stored[one.name].capacity) if one.name in stored else one for one in request.servers]
    servers = place_all(given, stored, request.cards, made_for, request.user)
    wanted = dict[str, Deployed]()
    with all_errors() as check:
        for server in servers:
            with check():
                wanted |= {server.name: made} if (made := made_for(server)) else {}
    # The estimates take seconds, so a shelf keeps its room for as long as nothing on the host changes.
    is_changing = wanted != stored
    for server in (one for one in servers if one.shelf and not one.shelf.max_loaded):
        if (goal := wanted.get(server.name)) and (is_changing or "max_loaded" in stored[server.name].as_written):
            can_measure = has_fix(Path(goal.settings.binary), SAFE_EVICTION)
            room = capacity_of(server.name, wanted, request.cards, ram_mib(), can_measure, request.user)
            wanted[server.name] = made_for(server.with_room(room)) or goal
    return servers, wanted, [remark for theirs in remarks.values() for remark in theirs]
