"""Ask a running server for real work. /health is 200 even when the GPU was never reached."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypedDict

from .._core.errors import FleetError
from .._core.files import read_text
from .._core.process import last_lines
from .._deployed.answers import Spoiled, note_answer, read_answers
from .._deployed.children import read_children
from .._deployed.layout import Layout, start_time
from .._deployed.measurements import measure
from .._deployed.record import Deployed
from .._gpu.processes import maps_a_gpu
from .._gpu.smi import compute_processes
from .._host.supervisor import Service
from .._llama.answer import Answer, read_answer
from .._llama.client import QUESTION, example_request
from .._llama.failures import error_lines, failure_in
from .._llama.layers import DERIVED
from .._llama.options import SPECULATION
from .._remote.borrowing import await_head


class FailedModels(FleetError):
    """Models that did not start, or gave no sound answer."""

    def __init__(self, message: str, labels: Collection[str]) -> None:
        super().__init__(message)
        self.labels = labels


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
        if missing := sorted(deployed.shelved.keys() - (read_children(deployed) or {}).keys()):
            raise FleetError(f"the server is up, but does not offer {', '.join(missing)}")
        return {"question": "", "answer": "", "pid": pid, "runs_on": ", ".join(cards) or "the CPU"}
    answer = ask(deployed, "", timeout)
    places = [*map(str, deployed.remote), *([runs_on(cards, pid)] if cards or not deployed.remote else [])]
    note_answer(layout, name, deployed, "", answer, is_change)
    measure(layout, name, deployed, "", deployed.client, timeout)
    return {"question": QUESTION, "answer": answer.text, "pid": pid, "runs_on": ", ".join(places)}


def learn_answers(layout: Layout, name: str, running: Deployed, keys: Collection[str], timeout: float) -> None:
    """Ask those of these models whose soundness is not on record, as with an instance of an earlier release."""
    for key in (running.members.keys() & keys) - read_answers(layout, name, running).keys():
        with contextlib.suppress(FleetError):
            note_answer(layout, name, running, key, ask(running, key, timeout), is_change=False)


def ask(deployed: Deployed, key: str, timeout: float) -> Answer:
    settings = deployed.members[key].settings
    path, body = example_request(settings.task, key or settings.alias)
    status, text = deployed.client.request(path, {**body, "max_tokens": 16, "temperature": 0}, max(timeout, 60))
    if status != 200:
        raise FleetError(f"the server is up, but a real request gave {status or 'no answer'}: {text[:300]}")
    answer, kind = read_answer(text), deployed.members[key].layers.options(DERIVED).get(SPECULATION, "")
    # A draft that does not suit the model is only logged. With either of these options, it may rightly stay unused.
    if (
        answer.is_undrafted
        and "draft" in kind
        and not settings.options.keys() & {"spec-draft-p-min", "spec-draft-n-min"}
    ):
        raise FleetError("the server answers, but drafts no tokens")
    return answer


def explain_failure(name: str, error: FleetError, service: Service) -> FleetError:
    """Add to a failed test what the server's log says of it."""
    if isinstance(error, Spoiled):
        return FleetError(f"llama_server_instances.{name}: {error}.")
    log = service.log()
    cause = f"\n{failure['fix']}" if (failure := failure_in(log)) else ""
    said = last_lines("\n".join(error_lines(log)[:6]) or log, 6)
    return FleetError(f"llama_server_instances.{name}: {error}.\n{said}{cause}\nMore: {service.log_hint()}")


def runs_on(cards: Sequence[str], pid: int) -> str:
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
