"""The real control law against simulated cards: make bench-cooling. With --plot, it draws the manual's figure."""

import itertools
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.plan import plan_card
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling import law
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.card import read_settings
from tests.benchmarks import cooling_llm
from tests.benchmarks.cooling_plot import draw
from tests.rig.cache import REPOSITORY
from tests.rig.cache import run as run_program
from tests.simulator import heat, nvml, write

SECONDS = 3600
VARIANTS = [(1, 1), *itertools.product((0.5, 2), repeat=2), (0.5, 1), (2, 1), (1, 0.5), (1, 2)]  # mass, resistance


@dataclass(frozen=True)
class Scenario:
    profile: str = "open_air"
    cards: int = 1
    memory_rise: float = 0
    air: Callable = lambda second: 25
    airflow: Callable = lambda second: 1
    loaded: Callable = lambda second: True
    air_varies: bool = False


SCENARIOS = {
    "hot_card": Scenario(),
    "air_conditioner_fails": Scenario("chilled", air=lambda s: 14 + min(max(s - 1200, 0) / 60, 20), air_varies=True),
    "passive_fan_stops": Scenario("passive", airflow=lambda second: 1 if second < 1200 else 0.08),
    "five_stacked": Scenario(cards=5),
    "memory_hotter": Scenario(memory_rise=0.16),
    "bursts": Scenario(loaded=lambda second: second % 190 < 70 or second % 23 < 6),
}


@dataclass
class Run:
    work: float = 0
    overshoot: float = -99
    below_slowdown: float = 99
    stops: int = 0
    changes: list = field(default_factory=list)  # of each card's level: card, second
    trace: list = field(default_factory=list)


def settings_for(scenario):
    thermal = {"slowdown_celsius": heat.SLOWDOWN_CELSIUS, "min_power_limit_watts": heat.LOWEST_WATTS}
    thermal |= dict.fromkeys(("default_power_limit_watts", "max_power_limit_watts"), heat.RATED_WATTS)
    if scenario.memory_rise:
        thermal |= {"memory_celsius": 30, "memory_limit_celsius": heat.MEMORY_LIMIT_CELSIUS}
    return read_settings(plan_card({"thermal": thermal}, {"profile": scenario.profile}, "bench"), control=True)


def simulate(scenario, variant, fixed_cap=None):
    """With a fixed cap there is no governor. The cap takes a second to act, as the draw is read a second late."""
    settings, run = settings_for(scenario), Run()
    cards = [heat.HotCard(index, *variant, scenario.memory_rise) for index in range(scenario.cards)]
    states = [law.State()] * len(cards)
    for second in range(SECONDS):
        air, loaded, airflow = scenario.air(second), second >= 60 and scenario.loaded(second), scenario.airflow(second)
        for index, (card, state) in enumerate(zip(cards, states)):
            # Clients go on sending to an instance that drains, which is the worst case.
            working = loaded and state.level != "stop"
            watts = (fixed_cap or state.cap or heat.RATED_WATTS) if working else heat.IDLE_WATTS
            card.advance(watts, air, airflow)
            air += 0.012 * watts  # each card breathes some of the last one's exhaust
            run.work += heat.speed(watts)
            over = [
                card.die - settings.core.target,
                *([card.memory - settings.memory.target] if settings.memory else []),
            ]
            run.overshoot = max(run.overshoot, *over)
            if working:
                margins = (heat.SLOWDOWN_CELSIUS - card.die, heat.MEMORY_LIMIT_CELSIUS - card.memory)
                run.below_slowdown = min(run.below_slowdown, *margins)
            run.trace.append((card.die, watts, heat.speed(watts)))
            if fixed_cap is None:
                states[index] = law.step(settings, state, law.Reading(*card.read(), watts, busy=working), 1)
                if states[index].level != state.level:
                    run.changes.append((index, second))
                    run.stops += states[index].level == "stop"
    return run


def best_fixed_cap(scenario, variant):
    """The highest cap, to a watt, under which no card ever passes the target. None if even the lowest does."""
    if simulate(scenario, variant, heat.LOWEST_WATTS).overshoot > 0:
        return None
    low, high = heat.LOWEST_WATTS, heat.RATED_WATTS
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if simulate(scenario, variant, middle).overshoot <= 0 else (low, middle - 1)
    return low


def measure(name, variant):
    scenario = SCENARIOS[name]
    run, cap = simulate(scenario, variant), best_fixed_cap(scenario, variant)
    busiest = max(
        (sum(c == card and 0 <= s - start < 600 for c, s in run.changes) for card, start in run.changes), default=0
    )
    case = {"scenario": name, "variant": variant, "cap": cap, "changes": busiest, "stops": run.stops}
    case["below_slowdown"] = run.below_slowdown
    if cap:
        case |= {"overshoot": run.overshoot, "work": run.work / simulate(scenario, variant, cap).work}
    return case


def summarise(cases):
    held = [case for case in cases if case["cap"]]
    varying = [
        case["work"] for case in held if SCENARIOS[case["scenario"]].air_varies and case["cap"] < heat.RATED_WATTS
    ]
    return {
        "overshoot_celsius": round(max(case["overshoot"] for case in held), 2),
        "work_vs_best_fixed_cap": round(min(case["work"] for case in held), 3),
        "work_vs_best_fixed_cap_in_varying_air": round(min(varying), 3),
        "degrees_below_slowdown_while_serving": round(min(case["below_slowdown"] for case in cases), 2),
        "stops_where_a_cap_suffices": sum(case["stops"] for case in held),
        "changes_of_step_in_ten_minutes": max(case["changes"] for case in held),
        "changes_of_step_in_ten_minutes_beyond_the_power_range": max(c["changes"] for c in cases if not c["cap"]),
        "cases": len(cases),
        "cases_beyond_the_power_range": len(cases) - len(held),
    }


def lay_out_host(root, cards, mode, name=None, **options):
    """The governor's settings, and the simulated library's files, for so many cards."""
    thermal = {"limit_celsius": 92, "min_power_limit_watts": 100, "default_power_limit_watts": 170}
    planned = {
        f"GPU-{index}": plan_card({"name": name, "thermal": thermal}, {"fans": True, **options}, "bench")
        for index in range(cards)
    }
    write(root / "etc/gpufleet/cooling.json", json.dumps({"format": 1, "mode": mode, "cards": planned}))
    write(root / "proc/driver/nvidia/version", "")
    for uuid in planned:
        nvml.set_values(root / "nvml", uuid, **nvml.COOL_AND_BUSY)


def footprint():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as root:
        lay_out_host(Path(root), 8, "control")
        folder = str(nvml.binding())
        environment = {"PYTHONPATH": folder, "LD_LIBRARY_PATH": folder, "SIMULATED_NVML": f"{root}/nvml"}
        words = (sys.executable, "-m", "tests.benchmarks.cooling_footprint", root)
        return json.loads(run_program(*words, cwd=REPOSITORY, env=environment))


def main():
    if "--plot" in sys.argv:
        scenario = replace(SCENARIOS["hot_card"], air=lambda second: 18 + min(max(second - 1500, 0) / 60, 11))
        traces = [simulate(scenario, (1, 1), cap).trace for cap in (heat.RATED_WATTS, None)]
        (REPOSITORY / "docs/cooling.svg").write_text(draw(*traces, settings_for(scenario).core.target))
        return
    cases = [measure(name, variant) for name in SCENARIOS for variant in VARIANTS]
    for case in cases:
        print({key: round(value, 3) if isinstance(value, float) else value for key, value in case.items()})
    print(json.dumps({**summarise(cases), **cooling_llm.measure(), **footprint()}))


if __name__ == "__main__":
    main()
