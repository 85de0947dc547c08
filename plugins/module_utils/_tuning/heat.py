"""Start each measurement on cool, idle cards, and end it when one gets too hot."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._cooling.levels import too_hot_to_serve
from .._cooling.state import read_state
from .._core.errors import FleetError
from .._core.jobs import Report
from .._core.process import run
from .._gpu.cards import is_loaded
from .._gpu.selection import label
from .._gpu.smi import find_smi, parse_report
from .._gpu.smi_xml import SmiCard
from .._gpu.thermal import too_hot_celsius
from .._model.facts import Card
from .search import OutOfTime

# Degrees below its limit at which a card counts as cool, and the limit of a card that names none.
COOL_MARGIN, _USUAL_LIMIT = 25, 90
LONGEST_WAIT_SECONDS = 300
# nvidia-smi takes the driver's locks, so it is asked seldom while a measurement runs.
_ASK_SECONDS = 10
_WATCH_SECONDS = 0.5


@dataclass
class Thermometer:
    cards: Sequence[Card]
    cool_celsius: int | None
    report: Report
    root: Path = Path("/")
    _asked: float = 0
    _watched: float = 0

    def await_cool(self, deadline: float) -> None:
        give_up = time.monotonic() + LONGEST_WAIT_SECONDS
        while obstacle := next(self._obstacles(), None):
            if time.monotonic() > give_up:
                raise FleetError(
                    f"{obstacle}, even after {LONGEST_WAIT_SECONDS} s. Stop other work on it and improve its "
                    "airflow, or raise llama_tune_cool_celsius."
                )
            self.report(f"waiting, since {obstacle}")
            if time.monotonic() + 2 > deadline:
                raise OutOfTime(obstacle)
            time.sleep(2)

    def watch(self) -> None:
        """Called while a measurement runs. The governor can stop an instance, but not a trial."""
        if time.monotonic() < self._watched + _WATCH_SECONDS:
            return
        hot, self._watched = [*self._governor_objections()], time.monotonic()
        if time.monotonic() > self._asked + _ASK_SECONDS:
            hot += [
                f"{label(card)} has reached its limit, at {celsius} °C"
                for card, seen in self._readings()
                if (celsius := seen.thermal["celsius"]) and celsius >= _limit(seen)
            ]
        if hot:
            raise FleetError(f"measuring was stopped, since {hot[0]}. Improve its cooling, then tune again.")

    def _obstacles(self) -> Iterator[str]:
        yield from self._governor_objections()
        for card, seen in self._readings():
            cool, celsius = self.cool_celsius or _limit(seen) - COOL_MARGIN, seen.thermal["celsius"]
            if celsius is None:
                raise FleetError(f"{label(card)} gives no temperature, so it is not loaded. Run the doctor.")
            if celsius > cool:
                yield f"{label(card)} is above {cool} °C"
            if is_loaded({"activity": seen.activity}):
                yield f"{label(card)} is busy with another program"

    def _governor_objections(self) -> Iterator[str]:
        if not self.cards or not (state := read_state(self.root)):
            return
        if not state["running"]:
            raise FleetError("the cooling governor is not running, so the cards are unguarded. Run `make up`.")
        for card in self.cards:
            if too_hot_to_serve(state["cards"].get(card["uuid"] or "")):
                yield f"the governor finds {label(card)} too hot"

    def _readings(self) -> list[tuple[Card, SmiCard]]:
        if not self.cards:
            return []
        report = parse_report(run([find_smi(), "-q", "-x"], 20))
        self._asked = time.monotonic()
        if lost := [card for card in self.cards if card["address"] not in report.cards]:
            raise FleetError(f"nvidia-smi no longer lists {label(lost[0])}. Run the doctor.")
        return [(card, report.cards[card["address"]]) for card in self.cards]


def _limit(seen: SmiCard) -> int:
    return int(too_hot_celsius(seen.name, seen.thermal) or _USUAL_LIMIT)
