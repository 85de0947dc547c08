"""Which power limits and clock ceilings to try, and which of them serves the goal. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._llama.tuning_results import Phase, Point
from .._model.governor_facts import Ceilings
from .choice import Workload
from .search import LEAST_NOISE

_POWER_SHARES, _CLOCK_SHARES = (0.85, 0.7, 0.55, 0.4), (0.9, 0.8, 0.7, 0.6, 0.5)


def power_limits(ranges: Mapping[str, Sequence[float]]) -> Iterator[dict[str, Ceilings]]:
    last = {uuid: Ceilings(watts=round(highest), mhz=None) for uuid, (__, highest) in ranges.items()}
    for share in _POWER_SHARES:
        cards = {uuid: Ceilings(watts=round(max(share * high, low)), mhz=None) for uuid, (low, high) in ranges.items()}
        if cards != last:
            yield (last := cards)


def clock_ceilings(stock_mhz: Mapping[str, float]) -> Iterator[dict[str, Ceilings]]:
    for share in _CLOCK_SHARES if stock_mhz else ():
        yield {uuid: Ceilings(watts=None, mhz=max(round(share * mhz), 300)) for uuid, mhz in stock_mhz.items()}


def cost(point: Point, workload: Workload) -> tuple[float, float]:
    """The seconds and the joules of a request."""
    phases = ((workload.prompt_tokens, point["prefill"]), (workload.output_tokens, point["decode"]))
    times = [(tokens / phase["speed"], phase["watts"]) for tokens, phase in phases]
    return sum(seconds for seconds, __ in times), sum(seconds * watts for seconds, watts in times)


def choose(points: Sequence[Point], workload: Workload, goal: str, loss_percent: int) -> int:
    """The least energy, among those that are fast enough. For speed, that is within the noise of the fastest."""
    costs = [cost(point, workload) for point in points]
    longest = min(costs)[0] / (1 - (LEAST_NOISE if goal == "speed" else loss_percent / 100))
    allowed = [index for index, (seconds, __) in enumerate(costs) if seconds <= longest]
    best = min(allowed, key=lambda index: costs[index][1])
    return 0 if 0 in allowed and costs[best][1] > (1 - LEAST_NOISE) * costs[0][1] else best


def name_of(point: Point) -> str:
    values = (f"{one['watts']} W" if one["watts"] else f"{one['mhz']} MHz" for one in point["cards"].values())
    return "as it is" if point["kind"] == "stock" else ", ".join(dict.fromkeys(values))


def per_joule(phase: Phase) -> float:
    return phase["speed"] / max(phase["watts"], 1)
