"""Get an answer from a model that has just been added."""

from __future__ import annotations

from typing import TypedDict

from .._core.errors import FleetError
from .._deployed.children import read_children
from .._deployed.measurements import read_measurements, store_measurements
from .._deployed.pauses import paused_now
from .._deployed.services import Services
from .._llama.answer import read_answer
from .._llama.client import example_request
from .._llama.options import Task
from .._model.server import START_SECONDS
from .._serving.proof import explain_failure
from .._serving.shelf_proof import ShelfTests, prove_shelved, unproven

_BRIEFLY = {"temperature": 0, "max_tokens": 32}


class Reply(TypedDict):
    text: str
    tokens_per_second: float | None


def ask_added(services: Services, name: str, key: str) -> Reply:
    """Have a model of a shelf answer. Unlike a run, this loads it also where that unloads another."""
    layout = services.layout
    if until := paused_now(layout).get(name):
        raise FleetError(f"'{name}' is paused {until}. Run `make resume`, and add the model again.")
    goal, process = layout.read_all().get(name), layout.running(name)
    if not (goal and process and key in goal.shelved):
        raise FleetError(f"'{name}' does not serve {key}. `make status` says what the host waits for.")
    tests = ShelfTests([key] if key in unproven(layout, name, goal) else [])
    if faults := prove_shelved(services, name, goal, process.pid, START_SECONDS, tests):
        raise FleetError(faults[key])
    path, body = example_request(task := goal.shelved[key].settings.task, key)
    # A model that thinks first would spend the whole short reply on that.
    body |= {"chat_template_kwargs": {"enable_thinking": False}, **_BRIEFLY} if task is Task.GENERATE else {}
    status, text = goal.client.request(path, body, 2 * START_SECONDS)
    if status != 200:
        fault = FleetError(f"a request gave {status or 'no answer'}: {text[:300]}")
        raise explain_failure(f"{name}.models.{key}", fault, services.of(name))
    known, child = read_measurements(layout, name, goal), (read_children(goal) or {}).get(key)
    if child and key in known:
        # Otherwise a later run would take this request for a client's, and spare the model.
        store_measurements(layout, name, {**known, key: {**known[key], "work": child.client.last_work()}})
    return Reply(text=read_answer(text).text, tokens_per_second=known[key]["speed"] if key in known else None)
