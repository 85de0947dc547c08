"""Ask a running server for real work. /health is 200 even when the GPU was never reached."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from .._core.errors import FleetError
from .._core.files import read_text
from .._core.process import last_lines
from .._gpu.processes import maps_a_gpu
from .._gpu.smi import compute_processes
from .._host.supervisor import Service
from .._llama.client import QUESTION, Client, example_request
from .._llama.memory import NEWER_BUILD
from .._llama.options import Task
from .assess import Assessment
from .borrowing import WorkerRests, await_head
from .deployed import Deployed
from .layout import Layout, start_time
from .proven import read_proven, store_proven
from .services import Services

_CAUSES = (
    (r"out of memory|failed to allocate|unable to allocate", "Lower context, or set options.n-gpu-layers: auto."),
    (r"does not support split buffers", "CUDA no longer has split-mode row: use layer or tensor."),
    (r"unknown model architecture", NEWER_BUILD),
    (r"unsupported toolchain|no kernel image", "The binary has no machine code for the card: use the llama_cpp role."),
    (r"invalid device|failed to initialize CUDA", "CUDA did not start for the service: check `nvidia-smi`."),
)


class Proof(TypedDict):
    question: str
    answer: str
    pid: int
    runs_on: str


def prove(deployed: Deployed, pid: int, timeout: float) -> Proof:
    client, deadline = deployed.client, time.monotonic() + timeout
    while not client.is_ready():
        if start_time(pid) is None:
            raise FleetError("the server exited while starting")
        if time.monotonic() > deadline:
            raise FleetError(f"the server was not ready after {timeout} s; raise start_timeout if it loads slowly")
        time.sleep(0.2)
    if deployed.router:
        if missing := sorted(deployed.shelved.keys() - (client.shelf() or {}).keys()):
            raise FleetError(f"the server is up, but does not offer {', '.join(missing)}")
        runs_on = ", ".join(deployed.launch.cards) or "the CPU"
        return {"question": "", "answer": "", "pid": pid, "runs_on": runs_on}
    answer = _ask(client, deployed.settings.task, deployed.settings.alias, timeout)
    return {"question": QUESTION, "answer": answer, "pid": pid, "runs_on": _runs_on(deployed.launch.cards, pid)}


def prove_instance(layout: Layout, name: str, deployed: Deployed, pid: int, timeout: float) -> Proof:
    """Raises WorkerRests for a head that has good reason to wait."""
    if not deployed.remote:
        return prove(deployed, pid, timeout)
    proof = prove(deployed, await_head(layout, name, pid, timeout), timeout)
    own = [proof["runs_on"]] if deployed.launch.cards else []
    return {**proof, "runs_on": ", ".join([*map(str, deployed.remote), *own])}


def prove_shelved(services: Services, name: str, goal: Deployed, pid: int, timeout: float) -> dict[str, str]:
    """Load and ask each model that has not answered with its present settings. Gives the faults, by model."""
    proven, faults = read_proven(services.layout, name), {}
    for key, model in goal.shelved.items():
        if proven.get(key) == model.stamp:
            continue
        try:
            _ask(goal.client, model.settings.task, key, 2 * timeout)
            # Another client's request may have replaced it already.
            if child := _child_serving(pid, key):
                _runs_on(goal.launch.cards, child)
            proven[key] = model.stamp
        except FleetError as error:
            faults[key] = str(explain_failure(f"{name}.models.{key}", error, services.of(name)))
    store_proven(services.layout, name, {key: stamp for key, stamp in proven.items() if key in goal.shelved})
    return faults


def _child_serving(router: int, key: str) -> int | None:
    for process in Path("/proc").glob("[0-9]*"):
        is_child = f"\nPPid:\t{router}\n" in (read_text(process / "status") or "")
        if is_child and f"\0--alias\0{key}\0" in (read_text(process / "cmdline") or ""):
            return int(process.name)
    return None


def _ask(client: Client, task: Task, model: str, timeout: float) -> str:
    path, body = example_request(task, model)
    status, text = client.request(path, {**body, "max_tokens": 16, "temperature": 0}, max(timeout, 60))
    if status != 200:
        raise FleetError(f"the server is up, but a real request gave {status or 'no answer'}: {text[:300]}")
    return _answer(text)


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
    """A failed proof, with what the server's log says of it."""
    # On a shelf, earlier lines are of other models.
    log = service.log().rpartition("spawning server instance with name=")[2]
    errors = [line for line in log.splitlines() if re.search(r"(?i)\berror\b|failed|^[\d.]+ E ", line)]
    cause = next((f"\n{fix}" for pattern, fix in _CAUSES if re.search(pattern, "\n".join(errors))), "")
    said = last_lines("\n".join(errors[:6]) or log, 6)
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


def _answer(text: str) -> str:
    try:
        reply = json.loads(text)
        if "results" in reply:
            return f"(a relevance score of {reply['results'][0]['relevance_score']:.3f})"
        if "data" in reply:
            return f"(an embedding of {len(reply['data'][0]['embedding'])} numbers)"
        message = reply["choices"][0]["message"]
        if reply["usage"]["completion_tokens"] > 0:
            return " ".join(str(message.get("content") or message.get("reasoning_content") or "").split())
    except (ValueError, LookupError, TypeError):
        pass
    raise FleetError(f"the server generated nothing: {text[:300]}")
