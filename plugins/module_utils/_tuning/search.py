"""Find the fastest options within a time budget. The measuring and the clock are passed in."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from .._core.errors import FleetError
from .._llama.options import Options
from .._llama.tuning_results import Measured, TuningResult
from .choice import Workload

# No gain below this share of a request's time is worth a restart, however steady the samples are.
LEAST_NOISE = 0.02
# A candidate that takes this much longer to measure than the current setting has lost.
_PATIENCE, _GRACE_SECONDS = 3, 30


class Unusable(Exception):
    """These options cannot be had, for the reason given."""


class OutOfTime(Exception):
    """The deadline has come. The message, if any, says what was being waited for."""


@dataclass(frozen=True)
class Samples:
    """Tokens a second, for each repeat of one run."""

    prefill: Sequence[float]
    decode: Sequence[float]


@dataclass
class Trial:
    options: Options
    workload: Workload
    runs: list[Samples] = field(default_factory=list)
    cost: float = 0  # seconds that its last run took
    failure: str | None = None

    def _times(self, runs: Sequence[Samples]) -> list[float]:
        return [self.workload.seconds(*pair) for run in runs for pair in zip(run.prefill, run.decode)]

    @property
    def seconds(self) -> float:
        return statistics.fmean(self._times(self.runs))

    def error_against(self, other: Trial) -> float:
        """The standard error of the difference in `seconds`. Both had the same texts, whose own spread cancels."""
        differences = [ours - theirs for ours, theirs in zip(self._times(self.runs), other._times(other.runs))]
        return statistics.stdev(differences) / math.sqrt(len(differences))

    @property
    def by_run(self) -> list[float]:
        return [statistics.fmean(self._times([run])) for run in self.runs]

    def as_result(self) -> Measured:
        if not self.runs:
            return {"options": dict(self.options), "failure": self.failure}
        return {
            "options": dict(self.options),
            "prefill": round(statistics.harmonic_mean([speed for run in self.runs for speed in run.prefill]), 2),
            "decode": round(statistics.harmonic_mean([speed for run in self.runs for speed in run.decode]), 2),
            "seconds": round(self.seconds, 4),
            "runs": len(self.runs),
        }


def gain(challenger: Trial, holder: Trial) -> float:
    """Its worst run against the holder's best: the repeats in one process agree better than two processes do."""
    return (min(holder.by_run) - max(challenger.by_run)) / min(holder.by_run)


def noise(challenger: Trial, holder: Trial) -> float:
    spreads = (max(trial.by_run) - min(trial.by_run) for trial in (challenger, holder))
    return max(max(3 * challenger.error_against(holder), *spreads) / holder.seconds, LEAST_NOISE)


def beats(challenger: Trial, holder: Trial) -> bool:
    return gain(challenger, holder) > noise(challenger, holder)


@dataclass
class Search:
    workload: Workload
    # Takes options, the most seconds to measure for, and the deadline by `clock`, which also bounds any wait.
    measure: Callable[[Options, float, float], Samples]
    clock: Callable[[], float]
    budget: float
    trials: list[Trial] = field(default_factory=list)
    complete: bool = True

    def run(self, current: Options, stages: Sequence[Callable[[Options], Iterator[Options]]]) -> TuningResult:
        deadline = self.clock() + self.budget
        leader = holder = self._first(current, deadline)
        for stage in stages:
            for options in list(stage(leader.options)):
                if any(trial.options == options for trial in self.trials):
                    continue
                # Time is kept to measure the holder and the leader once more.
                trial = self._try(options, holder.cost, deadline - 1.25 * (holder.cost + leader.cost))
                leader = trial if trial.runs and beats(trial, leader) else leader
        chosen, reason = self._confirm(leader, holder, deadline)
        return {
            "options": dict(chosen.options),
            "reason": reason,
            "complete": self.complete,
            "results": [trial.as_result() for trial in self.trials],
        }

    def _sample(self, trial: Trial, limit: float, deadline: float) -> None:
        started = self.clock()
        trial.runs.append(self.measure(trial.options, limit, deadline))
        trial.cost = self.clock() - started

    def _first(self, current: Options, deadline: float) -> Trial:
        self.trials.append(trial := Trial(current, self.workload))
        try:
            self._sample(trial, math.inf, deadline)
        except Unusable as error:
            raise FleetError(f"its current setting cannot be measured: {error}") from None
        except OutOfTime as error:
            why = f", since {error}" if str(error) else ""
            raise FleetError(
                f"not even its current setting was measured in {self.budget:.0f} s{why}. Raise llama_tune_budget."
            ) from None
        return trial

    def _try(self, options: Options, usual_cost: float, deadline: float) -> Trial:
        self.trials.append(trial := Trial(options, self.workload))
        try:
            if deadline - self.clock() < usual_cost:
                raise OutOfTime
            self._sample(trial, _PATIENCE * usual_cost + _GRACE_SECONDS, deadline)
        except Unusable as error:
            trial.failure = str(error)
        except OutOfTime:
            trial.failure, self.complete = "no time was left for it", False
        return trial

    def _confirm(self, leader: Trial, holder: Trial, deadline: float) -> tuple[Trial, str]:
        """The best of many noisy runs is partly luck, and the cards may have warmed up since the first."""
        if leader is holder:
            return holder, self._why_none_leads(holder)
        try:
            for trial in (holder, leader):
                self._sample(trial, math.inf, deadline)
        except (Unusable, OutOfTime) as error:
            self.complete = False
            return holder, f"A gain could not be confirmed: {str(error) or 'no time was left'}."
        saved, doubt = gain(leader, holder), noise(leader, holder)
        if beats(leader, holder):
            return leader, f"A request takes at least {saved:.1%} less time, against a noise of {doubt:.1%}."
        return holder, f"Measured again, the best gain of {saved:.1%} does not exceed the noise of {doubt:.1%}."

    def _why_none_leads(self, holder: Trial) -> str:
        best = min((trial for trial in self.trials if trial.runs), key=lambda trial: trial.seconds)
        if best is holder:
            return "No candidate is faster."
        return f"The best gain, {gain(best, holder):.1%}, does not exceed the noise of {noise(best, holder):.1%}."
