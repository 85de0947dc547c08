"""Ask a shelf's models for real work, and spare those that clients are using."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._core.errors import FleetError
from .._deployed.answers import note_answer, read_proven, store_proven
from .._deployed.children import read_children
from .._deployed.layout import Layout
from .._deployed.measurements import measure, read_measurements
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._model.facts import Card
from .._placement.shelf_room import has_room
from .proof import ask, explain_failure, runs_on


@dataclass(frozen=True)
class ShelfTests:
    models: Sequence[str]
    spared: Sequence[str] = ()  # they stay loaded
    put_off: Sequence[str] = ()


def prove_shelved(
    services: Services,
    name: str,
    goal: Deployed,
    pid: int,
    timeout: float,
    tests: ShelfTests,
    is_change: bool = False,
) -> dict[str, str]:
    """Load and ask a shelf's models. Return the faults, by model."""
    proven, faults = read_proven(services.layout, name), {}
    for key in tests.models:
        # The router unloads the model that was asked longest ago.
        for spared in tests.spared:
            goal.client.request("/tokenize?autoload=false", {"model": spared, "content": ""}, 10)
        try:
            answer = ask(goal, key, 2 * timeout)
            # Another client's request may have replaced it already.
            child = (read_children(goal) or {}).get(key)
            if child and (process := child.pid(pid)):
                runs_on(goal.launch.cards, process)
                measure(services.layout, name, goal, key, child.client, timeout)
            note_answer(services.layout, name, goal, key, answer, is_change)
            proven[key] = goal.shelved[key].stamp
        except FleetError as error:
            faults[key] = str(explain_failure(f"{name}.models.{key}", error, services.of(name)))
    store_proven(services.layout, name, {key: stamp for key, stamp in proven.items() if key in goal.shelved})
    return faults


def unproven(layout: Layout, name: str, goal: Deployed) -> list[str]:
    """Return the models that have not answered with their present settings. Those that are to stay loaded are last."""
    proven, at_start = read_proven(layout, name), goal.router.load_at_start if goal.router else ()
    return sorted((key for key, one in goal.shelved.items() if proven.get(key) != one.stamp), key=at_start.__contains__)


def plan_tests(layout: Layout, name: str, goal: Deployed, cards: Sequence[Card]) -> ShelfTests:
    """Choose those of the unproven models whose test need unload none that a client has used."""
    due = unproven(layout, name, goal)
    children = (read_children(goal) or {}) if due else {}
    running = {key: child for key, child in children.items() if child.is_running and key in goal.shelved}
    tested = {key: one["work"] for key, one in read_measurements(layout, name, goal).items()}
    used = [key for key, child in running.items() if not (work := child.client.last_work()) or work != tested.get(key)]
    keys = [key for key in due if key in used or has_room(goal, [*used, key], cards, layout.user)]
    return ShelfTests(keys, used, [key for key in due if key not in keys])


def prove_any(services: Services, name: str, goal: Deployed, timeout: float) -> None:
    """Get an answer from one model of a shelf, since the router itself starts even where none can load."""
    at_start, faults = goal.router.load_at_start if goal.router else (), []
    for key in sorted(goal.shelved, key=lambda key: key not in at_start):
        try:
            ask(goal, key, 2 * timeout)
            return
        except FleetError as error:
            faults.append(explain_failure(f"{name}.models.{key}", error, services.of(name)))
    raise FleetError(f"none of its models loads.\n{faults[0]}")


def shelf_faults(name: str, faults: Mapping[str, str]) -> str:
    return "\n".join([*faults.values(), f"Any other models of '{name}' are served."])
