"""Tune one instance: take it out of service, measure, bring it back, and store the result."""

from __future__ import annotations

import dataclasses
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path

from .._core import records
from .._core.errors import FleetError
from .._core.jobs import Report
from .._deployed.configure import read_flags
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._gpu.selection import label
from .._llama.layers import Surroundings, merged, options_of
from .._llama.memory import Load, NoEstimate, needs, together
from .._llama.options import SPECULATION, Options, describe, is_tunable, of_model, shares_context
from .._llama.tuned import tuned_options
from .._llama.tuning_results import (
    AskedTuning,
    Conditions,
    TuningResult,
    conditions,
    outdated,
    read_result,
    record_file,
)
from .._model.facts import Card
from .._model.server import START_SECONDS, Server
from .._operate.maintenance import out_of_service
from .._placement.deriving import Deriver
from .._placement.experts import CACHE, CACHING_LINK
from .._placement.surroundings import lacking_for
from .candidates import NGRAMS, Candidates
from .choice import Workload
from .heat import Thermometer
from .lease import Lease
from .request import TuningRequest
from .search import OutOfTime, Samples, Search, Unusable
from .server_bench import ServerBench
from .sweep import choose
from .sweeper import Sweeper, power_ranges


@dataclass(frozen=True)
class TuningHost:
    services: Services
    cards: Sequence[Card]
    deployed: Mapping[str, Deployed]
    start_timeouts: Mapping[str, int]  # of every instance, since neighbours are stopped too
    drain_timeout: int


@dataclass
class Tuner:
    server: Server
    request: TuningRequest
    host: TuningHost
    folder: Path
    _estimates: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.server.label

    @cached_property
    def load(self) -> Load:
        """The instance as it is deployed, with the inventory's options and none of the tuned ones."""
        stored = self.host.deployed.get(self.server.name)
        load = member.load if (member := stored and stored.members.get(self.server.shelved)) else None
        if not load or not self._is_deployed(load):
            raise FleetError(f"'{self.name}' is not deployed as the inventory describes it. Run `make up` first.")
        return dataclasses.replace(load, options=of_model(self.server.model))

    def _is_deployed(self, load: Load) -> bool:
        same = (load.files, load.cards) == (self.server.model.paths, self.server.cards)
        return same and self.server.environment.items() <= load.environment.items()

    @cached_property
    def _cards(self) -> list[Card]:
        return [card for uuid in self.load.cards for card in self.host.cards if card.get("uuid") == uuid]

    @cached_property
    def _conditions(self) -> Conditions:
        return conditions(self.server, self.load.binary, self.host.cards)

    @cached_property
    def _asked(self) -> AskedTuning:
        explicit = {name: value for name, value in self.load.options.items() if is_tunable(name)}
        request = self.request
        asked = AskedTuning(prompt_tokens=request.prompt_tokens, output_tokens=request.output_tokens, explicit=explicit)
        if request.clients > 1:
            asked["clients"] = request.clients
        if request.ngrams:
            asked["ngrams"] = True
        if request.sweep != "off":
            asked.update({"sweep": request.sweep, "speed_loss": request.speed_loss})
        return asked

    @cached_property
    def _fresh(self) -> TuningResult | None:
        record = read_result(self.name, self.folder)
        return record if record and not outdated(record, self._conditions) else None

    @cached_property
    def neighbours(self) -> dict[str, Deployed]:
        """The instances that share a card with it, or the CPU."""
        ours, others = set(self.load.cards) or {"CPU"}, self.host.deployed.items()
        return {
            name: one for name, one in others if name != self.server.name and ours & set(one.launch.cards or ["CPU"])
        }

    def is_due(self) -> bool:
        if self.request.sweep != "off":
            power_ranges(self._cards)  # refuses before any server is stopped
        asked, record = self._asked, self._fresh
        return self.request.force or not (record and record["request"] == asked and record.get("complete"))

    def tune(self, report: Report) -> None:
        host, budget = self.host, self.request.budget
        workload = Workload(self.request.prompt_tokens, self.request.output_tokens)
        previous = tuned_options(self.server.model, self._fresh) if self._fresh else {}
        unwanted = (SPECULATION, None if self.request.ngrams else NGRAMS)
        current = dict(item for item in previous.items() if item != unwanted)
        thermometer = Thermometer(self._cards, self.request.cool_celsius, report)
        user, clients = host.services.layout.user, self.request.clients
        lease = Lease(self.load.cards)

        def watch() -> None:
            thermometer.watch()
            lease.renew()

        candidates = self._candidates()
        bench = ServerBench(workload, clients, shares_context(self.server.model), user, watch, candidates.speculates)

        def measure(tuned: Options, limit: float, deadline: float) -> Samples:
            thermometer.await_cool(deadline)
            report(f"measuring {describe(tuned)}")
            if tuned != current:
                self._require_room(tuned, current)
            return bench.measure(self._with(tuned), limit, deadline)

        # A card that is in trouble already is no reason to stop a server.
        thermometer.watch()
        sweeps = self.request.sweep != "off"
        stopped = [self.server.name, *self.neighbours]
        report(f"draining {', '.join(stopped)}")
        timeouts = {name: host.start_timeouts.get(name, START_SECONDS) for name in stopped}
        with out_of_service(host.services, timeouts, host.drain_timeout, budget * (1 + sweeps)) as warnings:
            if host.services.layout.read_all() != host.deployed:
                raise FleetError("another run has changed this host's instances meanwhile. Tune again.")
            found = Search(workload, measure, time.monotonic, budget).run(current, candidates.stages)
            notes = [f"Tensor split was not tried: {why}." for why in [candidates.why_no_tensor] if why]
            if sweeps:
                notes += self._sweep(found, bench, thermometer, lease)
            record = {**found, "previous": previous, "request": self._asked, "conditions": self._conditions}
            when = datetime.now(timezone.utc).isoformat(timespec="seconds")
            records.TUNING.write(
                record_file(self.name, self.folder), {**record, "notes": notes + warnings, "time": when}
            )
            report("starting again")

    def _sweep(self, found: TuningResult, bench: ServerBench, thermometer: Thermometer, lease: Lease) -> list[str]:
        """Adds it to the result, and gives notes. It has a budget of its own."""
        request, sweeper = self.request, Sweeper(self._cards, thermometer.report, lease)
        deadline = time.monotonic() + request.budget
        try:
            thermometer.await_cool(deadline)
            with bench.running(self._with(found["options"]), math.inf, deadline) as server:
                sweeper.run(server)
        except (Unusable, OutOfTime) as error:
            found["complete"] = False
            sweeper.notes.append(f"The sweep was cut short: {str(error) or 'no time was left'}.")
        if points := sweeper.points:
            found["sweep"] = {
                "points": points,
                "chosen": choose(points, bench.workload, request.sweep, request.speed_loss),
            }
        return sweeper.notes

    def _candidates(self) -> Candidates:
        request = self.request
        lacking = lacking_for(self.server.model, read_flags(self.load.binary, self.host.services.layout.user))
        cache = 0
        if around := self._around:
            # The cache that it would get over a fast link. A trial shows whether its own link will do.
            fast = dataclasses.replace(around, links=dict.fromkeys(around.links, CACHING_LINK))
            cache = int((self._derive({}, fast) or {}).get(CACHE, 0))
        return Candidates(
            self.load,
            self._cards,
            request.prompt_tokens,
            request.clients,
            lacking,
            self._derived,
            cache,
            request.ngrams,
        )

    @cached_property
    def _around(self) -> Surroundings | None:
        return self.host.deployed[self.server.name].members[self.server.shelved].layers.around

    @cached_property
    def _deriver(self) -> Deriver:
        return Deriver(self.host.services.layout.user)

    def _derive(self, tuned: Options, around: Surroundings | None) -> Options | None:
        """Return what a run would add under these options, or None if the model would not fit with them."""
        if not around:
            return {}
        load = dataclasses.replace(self.load, options=of_model(merged(self.server.model, tuned)))
        try:
            choices = self._deriver.choices(load, around)
        except NoEstimate:
            choices = self._deriver.choices(load, around, can_estimate=False)
        return None if choices is None else options_of(choices)

    def _derived(self, tuned: Options) -> Options:
        return self._derive(tuned, self._around) or {}

    def _with(self, tuned: Options) -> Load:
        return dataclasses.replace(self.load, options=of_model(merged(self.server.model, tuned, self._derived(tuned))))

    def _needs(self, load: Load) -> dict[str, int]:
        if (key := repr(load)) not in self._estimates:
            # Never as if alone: with no context set, the server would pay for larger buffers with a shorter one.
            self._estimates[key] = needs(load, self.host.services.layout.user, alone=False) or {}
        return self._estimates[key]

    def _require_room(self, tuned: Options, current: Options) -> None:
        """A trial has the cards to itself, and the instance will not."""
        derived, before = self._derive(tuned, self._around), self._derived(current)
        if derived is None or int(derived.get("ctx-size", 0)) < int(before.get("ctx-size", 0)):
            raise Unusable("its cards have no room for that, with the context that it has")
        wanted, present = self._needs(self._with(tuned)), self._needs(self._with(current))
        beside = [
            together([self._needs(member.load) for member in one.members.values()], one.max_loaded)
            for one in self.neighbours.values()
        ]
        for card in self._cards:
            uuid = card["uuid"] or ""
            total = wanted.get(uuid, 0) + sum(theirs.get(uuid, 0) for theirs in beside)
            if wanted.get(uuid, 0) > present.get(uuid, 0) and total > (card.get("memory_mib") or total):
                hint = "" if "ctx-size" in self.load.options else ", with the model's whole context. Set context"
                raise Unusable(f"it would need {total:,} of the {card['memory_mib']:,} MiB of {label(card)}{hint}")
