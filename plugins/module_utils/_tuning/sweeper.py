"""Measure speed and energy under lower limits. The governor sets them, on request, and meters the energy."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .._cooling.plan import takes_clock_ceiling
from .._cooling.state import read_state
from .._cooling.stored import read_published
from .._core.errors import FleetError
from .._core.jobs import Report
from .._llama.tuning_results import Phase, Point
from .._model.facts import Card
from .._model.governor_facts import Ceilings, GovernedCard
from .lease import LEASE_SECONDS, Lease
from .search import Unusable
from .server_bench import REPLY_TOKENS, RunningBench
from .sweep import clock_ceilings, power_limits

_PHASE_SECONDS = 5


def power_ranges(cards: Sequence[Card]) -> dict[str, list[float]]:
    state, uuids = read_state(Path("/")), [card["uuid"] or "" for card in cards]
    if not (uuids and state and state["mode"] == "control" and set(uuids) <= state["settings"].keys()):
        raise FleetError(
            "llama_tune_sweep needs an instance on cards, and the governor in control mode to set their limits. "
            "Name such an instance in llama_tune_instances, or set gpu_cooling_mode: control and run `make up`."
        )
    planned = {uuid: watts for uuid in uuids if (watts := state["settings"][uuid]["watts"])}
    # The governor would not set a limit above the owner's, and the result would name one that was never measured.
    by_hand = {uuid: card.get("hand_watts") for uuid, card in state["cards"].items()}
    return {uuid: [low, min(high, by_hand.get(uuid) or high)] for uuid, (low, high) in planned.items()}


@dataclass
class Sweeper:
    cards: Sequence[Card]
    report: Report
    lease: Lease
    points: list[Point] = field(default_factory=list)  # the first is of the cards as they are
    notes: list[str] = field(default_factory=list)

    def run(self, server: RunningBench) -> None:
        try:
            self.points.append(
                self._measure(
                    server, "stock", {card["uuid"] or "": Ceilings(watts=None, mhz=None) for card in self.cards}
                )
            )
            lockable = {card["uuid"] for card in self.cards if takes_clock_ceiling(card)}
            stock = {
                uuid: mhz for uuid, card in self._seen()[1].items() if uuid in lockable and (mhz := card.get("mhz"))
            }
            for kind, settings in (
                ("power", power_limits(power_ranges(self.cards))),
                ("clock", clock_ceilings(stock)),
            ):
                try:
                    self.points.extend(self._measure(server, kind, cards) for cards in settings)
                except Unusable as error:
                    self.notes.append(f"The sweep of the {kind} was cut short: {error}.")
        finally:
            self.lease.ask({})

    def _seen(self) -> tuple[float, dict[str, GovernedCard]]:
        state, ours = read_published(Path("/")) or {}, {card["uuid"] for card in self.cards}
        return state.get("monotonic", 0), {uuid: card for uuid, card in state.get("cards", {}).items() if uuid in ours}

    def _is_set(self, since: float) -> bool:
        (when, seen), wanted = self._seen(), self.lease.ceilings
        pairs = [(seen.get(uuid, {}).get("power_limit_watts"), one["watts"]) for uuid, one in wanted.items()]
        pairs += [(seen.get(uuid, {}).get("clock_limit_mhz"), one["mhz"]) for uuid, one in wanted.items()]
        if when > since and all(not asked or 0 < (value or 0) <= asked + 2 for value, asked in pairs):
            return True
        if time.monotonic() > since + LEASE_SECONDS:
            raise Unusable("the governor could not set it")
        return False

    def _measure(self, server: RunningBench, kind: str, cards: dict[str, Ceilings]) -> Point:
        self.report(f"sweeping: {kind} {' '.join(str(one['watts'] or one['mhz'] or '') for one in cards.values())}")
        since = time.monotonic()
        self.lease.ask(cards)
        server.wait_until(lambda: self._is_set(since))
        workload, clients = server.bench.workload, server.bench.clients
        prompt, reply = workload.prompt_tokens, min(workload.output_tokens, REPLY_TOKENS)
        prefill = self._phase(lambda: server.round(prompt, 1).seconds, clients * prompt)
        decode = self._phase(lambda: server.round(prompt, reply, cached=True).seconds, clients * reply)
        return {"kind": kind, "cards": cards, "prefill": prefill, "decode": decode}

    def _joules(self) -> tuple[float, float]:
        when, seen = self._seen()
        if not seen or not all(card.get("joules") for card in seen.values()):
            raise Unusable("the governor gives no energy for its cards")
        return when, sum(card.get("joules") or 0 for card in seen.values())

    def _phase(self, work: Callable[[], float], tokens: int) -> Phase:
        """The first round fills the cache and lets the draw settle. The rest span several of the governor's turns."""
        work()
        (start, before), times = self._joules(), [work()]
        while (now := self._joules())[0] < start + _PHASE_SECONDS:
            times.append(work())
        return {
            "speed": round(tokens * len(times) / sum(times), 2),
            "watts": round((now[1] - before) / (now[0] - start), 1),
        }
