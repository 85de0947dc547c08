"""Work out what is to be stored for each instance: its cards, its layers of settings, and its share of the RAM."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .._build.fixes import SAFE_EVICTION, has_fix
from .._core.errors import FleetError, all_errors
from .._deployed.configure import configure, read_flags, without_web_pages
from .._deployed.pauses import read_pauses
from .._deployed.record import Deployed
from .._gpu.smi import read_cards
from .._host.system import ram_mib
from .._llama.flags import Flag
from .._llama.layers import DERIVED, TUNED, Layers, merged
from .._llama.tuned import current_tuning
from .._model.server import Server, label_of
from .._placement import prompt_cache
from .._placement.auto_cards import place_all
from .._placement.deriving import Deriver
from .._placement.held_memory import held_memory
from .._placement.shelf_room import capacity_of
from .._placement.surroundings import Sharing, Tenant
from .._remote.borrowing import check_unit
from . import checks
from .request import ServingRequest


@dataclass(frozen=True)
class Goals:
    request: ServingRequest
    build_to_come: bool
    _remarks: dict[str, list[str]] = field(default_factory=dict)  # the latest on each subject
    _flags: dict[Path, Mapping[str, Flag]] = field(default_factory=dict)

    @functools.cached_property
    def _stored(self) -> dict[str, Deployed]:
        return self.request.services.layout.read_all()

    @functools.cached_property
    def _stored_layers(self) -> dict[str, Layers]:
        members = ((name, *item) for name, one in self._stored.items() for item in one.members.items())
        return {label_of(name, key): member.layers for name, key, member in members}

    def work_out(self) -> tuple[list[Server], dict[str, Deployed], list[str]]:
        """Return the servers on their cards, what is to be stored for each, and warnings."""
        request, stored, wanted = self.request, self._stored, dict[str, Deployed]()
        given = [one.with_room(stored[one.name].capacity) if one.name in stored else one for one in request.servers]
        as_before = functools.partial(self._goal, given, self._stored_layers)
        servers = place_all(given, stored, request.cards, as_before, request.user)
        goal_of = functools.partial(self._goal, servers, self._layers(servers))
        with all_errors() as check:
            for server in servers:
                with check():
                    wanted |= {server.name: made} if (made := goal_of(server)) else {}
        # The estimates take seconds, so a shelf keeps its room for as long as nothing on the host changes.
        is_changing = wanted != stored
        for server in (one for one in servers if one.shelf and not one.shelf.max_loaded):
            if (goal := wanted.get(server.name)) and (is_changing or "max_loaded" in stored[server.name].as_written):
                can_measure = has_fix(Path(goal.settings.binary), SAFE_EVICTION)
                room = capacity_of(server.name, wanted, request.cards, ram_mib(), can_measure, request.user)
                wanted[server.name] = goal_of(server.with_room(room)) or goal
        return servers, wanted, [remark for theirs in self._remarks.values() for remark in theirs]

    def _flags_of(self, binary: Path) -> Mapping[str, Flag]:
        if binary not in self._flags:
            self._flags[binary] = read_flags(binary, self.request.user)
        return self._flags[binary]

    def _layers(self, servers: Sequence[Server]) -> dict[str, Layers]:
        request, tenants = self.request, []
        for server, binary in ((one, binary) for one in servers if (binary := request.binary_of(one))):
            for member in server.members:
                tuned, self._remarks[f"{member.label} tuned"] = current_tuning(member, binary, request.cards)
                tenants.append(Tenant(server, member, binary, tuned, self._stored_layers.get(member.label, Layers())))
        deriver = Deriver(request.user)
        return Sharing(tenants, request.cards, ram_mib(), self._flags_of, self._held, request.failed, deriver).layers()

    def _held(self) -> dict[str, int]:
        layout = self.request.services.layout
        # What a paused instance has made way for will be gone when it resumes.
        paused = read_pauses(layout).among({name: one.launch.cards for name, one in self._stored.items()})
        present = [one for name, one in self._stored.items() if name in paused or layout.running(name)]
        serving = {uuid for one in present for uuid in one.launch.cards}
        before = {uuid: mib for layers in self._stored_layers.values() for uuid, mib in layers.held.items()}
        return held_memory(read_cards(30) if self.request.cards else [], layout.is_ours, serving, before)

    def _goal(self, servers: Sequence[Server], layers: Mapping[str, Layers], given: Server) -> Deployed | None:
        """Return None while its build is still to come."""
        request = self.request
        if not (binary := request.binary_of(given)):
            if self.build_to_come:
                return None
            variable = f"{given.where}.build" if given.build else "llama_server_binary"
            missing = request.named_binaries.get(given.build, request.binary)
            raise FleetError(f"{variable}: {missing} does not exist. Run the llama_cpp role first.")
        if given.lenders and not any(lender.delay for lender in given.lenders):
            check_unit(given, binary)
        layered = [_with_layers(one, layers) for one in servers]
        caches, self._remarks[""] = prompt_cache.plan_caches(layered, self._stored, request.cards, ram_mib())
        server, flags, key = _with_layers(given, layers), self._flags_of(binary), request.api_keys.get(given.name)
        if prompt_cache.FLAG in flags:
            server = prompt_cache.with_cache(server, caches.get(server.name, prompt_cache.DEFAULT_MIB))
        self._remarks[given.name] = list(checks.cache_warnings(server, binary))
        if not key:
            server, warnings = without_web_pages(server, flags)
            self._remarks[given.name] += warnings
        made = configure(server, binary, flags, key, request.services.layout.key_file(server.name), request.unit)
        made = made.with_layers({one.shelved: layers.get(one.label, Layers()) for one in server.members})
        return made.made_from({**request.build_variables, "instance": server.as_written})


def _with_layers(server: Server, layers: Mapping[str, Layers]) -> Server:
    return server.with_models(
        lambda one: merged(one.model, *map(layers.get(one.label, Layers()).options, (TUNED, DERIVED)))
    )
