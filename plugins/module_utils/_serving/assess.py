"""Observe the host, compare it with the inventory, and check what is due. Changes nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .._cooling.state import resting_now
from .._core.errors import all_errors
from .._deployed.children import read_children
from .._deployed.layout import STANDARD
from .._deployed.observe import Observed, observe
from .._deployed.pauses import read_pauses
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._model.change import Action, Change
from .._model.facts import Card
from .._model.server import Server, label_of
from .._placement.memory_needs import fit_warnings, network_warning
from .._remote.borrowing import ask_workers
from . import checks
from .compare import compare
from .goals import Goals
from .request import ServingRequest

_UNSUPERVISED = (
    "This host has no systemd, so llama-server runs detached. Nothing restarts it after a crash or a reboot, "
    "until the next `make up`."
)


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
    def interrupted(self) -> set[str]:
        return {name for name in self.changes if name in self.found and self.found[name].process}

    def choices(self) -> Iterator[str]:
        """Say what each model that is to start gets besides its owner's options."""
        for name, goal in ((name, self.wanted[name]) for name in self.changes if name in self.wanted):
            is_reload, before = (
                self.changes[name].action is Action.RELOAD,
                name in self.found and self.found[name].deployed,
            )
            for key, model in goal.members.items():
                if not (is_reload and before and before.members.get(key) == model):
                    yield from (f"'{label_of(name, key)}': {choice}." for choice in model.layers.choices)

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
    placed, wanted, warnings = Goals(request, build_to_come).work_out()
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
        checks.check_keeping(server, Path(goal.settings.binary))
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
