"""Ask a running server for real work. /health is 200 even when the GPU was never reached."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from .._core.errors import FleetError
from .._core.files import read_text
from .._core.process import last_lines
from .._deployed.answers import Spoiled, note_answer, read_answers, read_proven, store_proven
from .._deployed.layout import Layout, start_time
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._gpu.processes import maps_a_gpu
from .._gpu.smi import compute_processes
from .._host.supervisor import Service
from .._llama.answer import Answer, read_answer
from .._llama.client import QUESTION, example_request
from .._llama.failures import error_lines, failure_in
from .._remote.borrowing import WorkerRests, await_head
from .assess import Assessment


class Proof(TypedDict):
    question: str
    answer: str
    pid: int
    runs_on: str


def await_ready(deployed: Deployed, pid: int, timeout: float) -> None:
    client, deadline = deployed.client, time.monotonic() + timeout
    while not client.is_ready():
        if start_time(pid) is None:
            raise FleetError("the server exited while starting")
        if time.monotonic() > deadline:
            raise FleetError(f"the server was not ready after {timeout} s; raise start_timeout if it loads slowly")
        time.sleep(0.2)


def prove_instance(
    layout: Layout, name: str, deployed: Deployed, pid: int, timeout: float, is_change: bool = False
) -> Proof:
    """Get an answer from an instance. Raises WorkerRests for a head that has good reason to wait."""
    cards = deployed.launch.cards
    pid = await_head(layout, name, pid, timeout) if deployed.remote else pid
    await_ready(deployed, pid, timeout)
    if deployed.router:
        if missing := sorted(deployed.shelved.keys() - (deployed.client.shelf() or {}).keys()):
            raise FleetError(f"the server is up, but does not offer {', '.join(missing)}")
        return {"question": "", "answer": "", "pid": pid, "runs_on": ", ".join(cards) or "the CPU"}
    answer = _ask(deployed, "", timeout)
    places = [*map(str, deployed.remote), *([_runs_on(cards, pid)] if cards or not deployed.remote else [])]
    note_answer(layout, name, deployed, "", answer, is_change)
    return {"question": QUESTION, "answer": answer.text, "pid": pid, "runs_on": ", ".join(places)}


def prove_shelved(
    services: Services, name: str, goal: Deployed, pid: int, timeout: float, is_change: bool = False
) -> dict[str, str]:
    """Load and ask each model that has not answered with its present settings. Return the faults, by model."""
    proven, faults = read_proven(services.layout, name), {}
    for key, model in goal.shelved.items():
        if proven.get(key) == model.stamp:
            continue
        try:
            answer = _ask(goal, key, 2 * timeout)
            # Another client's request may have replaced it already.
            if child := _child_serving(pid, key):
                _runs_on(goal.launch.cards, child)
            note_answer(services.layout, name, goal, key, answer, is_change)
            proven[key] = model.stamp
        except FleetError as error:
            faults[key] = str(explain_failure(f"{name}.models.{key}", error, services.of(name)))
    store_proven(services.layout, name, {key: stamp for key, stamp in proven.items() if key in goal.shelved})
    return faults


def learn_answers(layout: Layout, name: str, running: Deployed, keys: Collection[str], timeout: float) -> None:
    """Ask those of these models whose soundness is not on record, as with an instance of an earlier release."""
    for key in (running.members.keys() & keys) - read_answers(layout, name, running).keys():
        with contextlib.suppress(FleetError):
            note_answer(layout, name, running, key, _ask(running, key, timeout), is_change=False)


def _child_serving(router: int, key: str) -> int | None:
    for process in Path("/proc").glob("[0-9]*"):
        is_child = f"\nPPid:\t{router}\n" in (read_text(process / "status") or "")
        if is_child and f"\0--alias\0{key}\0" in (read_text(process / "cmdline") or ""):
            return int(process.name)
    return None


def _ask(deployed: Deployed, key: str, timeout: float) -> Answer:
    settings = deployed.members[key].settings
    path, body = example_request(settings.task, key or settings.alias)
    status, text = deployed.client.request(path, {**body, "max_tokens": 16, "temperature": 0}, max(timeout, 60))
    if status != 200:
        raise FleetError(f"the server is up, but a real request gave {status or 'no answer'}: {text[:300]}")
    return read_answer(text)


def prove_untouched(services: Services, assessment: Assessment, timeouts: Mapping[str, int]) -> dict[str, Proof]:
    proofs = {}
    for name, goal in assessment.wanted.items():
        if name not in assessment.changes and (process := assessment.found[name].process):
            try:
                proofs[name] = prove_instance(services.layout, name, goal, process.pid, timeouts[name])
            except WorkerRests:
                continue
            except FleetError as error:
                raise explain_failure(name, error, services.of(name)) from None
            if faults := prove_shelved(services, name, goal, process.pid, timeouts[name]):
                raise FleetError(shelf_faults(name, faults))
    return proofs


def shelf_faults(name: str, faults: Mapping[str, str]) -> str:
    return "\n".join([*faults.values(), f"Any other models of '{name}' are served."])


def explain_failure(name: str, error: FleetError, service: Service) -> FleetError:
    """Add to a failed test what the server's log says of it."""
    if isinstance(error, Spoiled):
        return FleetError(f"llama_server_instances.{name}: {error}.")
    log = service.log()
    cause = f"\n{failure['fix']}" if (failure := failure_in(log)) else ""
    said = last_lines("\n".join(error_lines(log)[:6]) or log, 6)
    return FleetError(f"llama_server_instances.{name}: {error}.\n{said}{cause}\nMore: {service.log_hint()}")


def _runs_on(cards: Sequence[str], pid: int) -> str:
    if not cards:
        return "the CPU"
    if seen := compute_processes(30).get(pid):
        return f"{', '.join(sorted(seen))} (nvidia-smi lists the process)"
    # In containers and WSL2, nvidia-smi shows other process numbers, or none.
    maps = read_text(Path(f"/proc/{pid}/maps"))
    if not maps:
        return f"{', '.join(cards)} (by --device alone: the process cannot be inspected here)"
    if maps_a_gpu(maps):
        return f"{', '.join(cards)} (the process has the driver's device mapped)"
    raise FleetError("the server answers, but its process is not on any GPU")
