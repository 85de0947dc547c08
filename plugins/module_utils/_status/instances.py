"""The state of one instance. Its status port is left alone, since a drain would take the asker for a gateway."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path

from .._build import manifest
from .._cooling.state import resting
from .._core import records
from .._deployed.answers import garbage_of
from .._deployed.children import Child, read_children
from .._deployed.drain import LISTENING, has_socket
from .._deployed.layout import Layout, Supervised
from .._deployed.pauses import read_pauses, until
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._llama.client import Client
from .._llama.failures import cause_of_death
from .._model.governor_facts import Cooling
from .._model.server import START_SECONDS
from .activity import ServerActivity, read_activity, recent_speed
from .asking import Question, may_read
from .status_types import NEEDS_ROOT, NOT_SET_UP, Fault, InstanceStatus, State

Verdict = tuple[State, "Fault | None", "str | None"]
_VALUES = (
    "state",
    "models",
    "loaded",
    "cards",
    "busy_slots",
    "slots",
    "tokens_per_second",
    "tokens_per_joule",
    "build",
    "endpoint",
)


def read_instance(services: Services, name: str, cooling: Cooling | None, question: Question) -> InstanceStatus:
    layout = services.layout
    if name in question.disabled and name not in layout.names():
        return _without_record("paused", None, "the inventory has enabled: false for it")
    if name not in layout.names():
        return _without_record("down", "missing", NOT_SET_UP)
    if not may_read(layout.config_dir):
        return _without_record(None, None, NEEDS_ROOT)
    if not (deployed := layout.read(name)):
        return _without_record("down", "damaged", f"{layout.config_file(name)} is damaged")

    process, client = layout.running(name), deployed.client
    too_hot = name in resting(cooling, {name: deployed.launch.cards})
    if (head := layout.supervised(name)) and (verdict := _of_head(head)):
        state, fault, reason = verdict
    elif process:
        # Until its restart, it has the port of its earlier settings.
        client = replace(client, endpoint=replace(client.endpoint, port=process.port))
        state, fault, reason = _of_running(layout, name, client, too_hot, question.patience)
    elif end := read_pauses(layout).end_of(name, deployed.launch.cards):
        state, fault, reason = "paused", None, f"it is paused {until(end)}"
    else:
        state, fault, reason = of_stopped(layout, name, cooling, too_hot)
    status = _without_record(state, fault, reason)
    status["last_failure"] = services.last_failure(name)
    status["garbage"] = [deployed.members[key].settings.alias for key in garbage_of(layout, name, deployed)]
    status["models"] = [model for one in deployed.members.values() for model in one.settings.names]
    status["settings"] = [
        {"model": key or None, "layer": choice.layer, "options": dict(choice.options), "why": choice.why}
        for key, one in deployed.members.items()
        for choice in one.layers.choices
    ]
    status["on_demand"], status["loaded"] = bool(deployed.router), None if process else []
    status["cards"], status["build"] = list(deployed.launch.cards), _build(deployed)
    status["remote_cards"] = [{"host": card.host, "card": card.label, "worker": card.name} for card in deployed.remote]
    status["endpoint"], status["log"] = question.url(client.endpoint), services.of(name).log_hint()
    if state in ("serving", "draining") and deployed.router:
        _add_shelf(status, client, deployed, services.of(name).log(), question.patience)
    elif state in ("serving", "draining"):
        _add_activity(status, read_activity(client), services.of(name).log())
        status["loaded"] = [] if status["state"] == "idle" else status["models"]
    _add_efficiency(status, cooling)
    values = dict(status)
    status["unknown"] = {key: why for key, why in status["unknown"].items() if values[key] is None}
    return status


def _without_record(state: State | None, fault: Fault | None, reason: str | None) -> InstanceStatus:
    return InstanceStatus(
        state=state,
        fault=fault,
        reason=reason,
        last_failure=None,
        garbage=[],
        models=None,
        on_demand=False,
        loaded=None,
        shelf={},
        settings=[],
        cards=None,
        remote_cards=[],
        busy_slots=None,
        slots=None,
        tokens_per_second=None,
        tokens_per_joule=None,
        build=None,
        endpoint=None,
        log=None,
        unknown={key: reason or "it does not report it" for key in _VALUES if key != "state" or not state},
    )


def _is_marked(layout: Layout, name: str) -> bool:
    return bool(time.monotonic() < (records.DRAIN_MARK.read(layout.drain_mark(name)) or {}).get("until", 0))


def _of_head(head: Supervised) -> Verdict | None:
    """None where its workers are well, so that llama-server is asked."""
    if head.state == "draining":
        return "draining", None, f"{head.why}, so a gateway sends it no new requests"
    if head.state != "waiting":
        return ("loading", None, "it is loading its model") if head.state == "loading" else None
    states: dict[str | None, State] = {"paused": "paused", "leaving": "paused", "hot": "hot", "starting": "loading"}
    if head.cause == "failed":
        return "down", "stopped", f"{head.why} while it loaded the model, and is tried again within 5 minutes"
    return (states[head.cause], None, head.why) if head.cause in states else ("down", "worker", head.why)


def of_stopped(layout: Layout, name: str, cooling: Cooling | None, too_hot: bool) -> Verdict:
    if cooling and not cooling["running"] and too_hot:
        return "down", "unguarded", "its card has no fan, and the governor is not running"
    if cooling and (too_hot or name in cooling["held"]):
        return "hot", None, "the governor keeps it stopped until its cards are cool"
    if _is_marked(layout, name):
        return "down", "stopped", "a run has stopped it, to restart or to tune it"
    return "down", "stopped", "its process is not running"


def _of_running(layout: Layout, name: str, client: Client, too_hot: bool, patience: float) -> Verdict:
    code = client.request("/health", None, patience)[0]
    # It opens its port only after it has started CUDA.
    if code == 503 or (not code and _is_young(layout, name) and not has_socket(client.endpoint.port, LISTENING)):
        return "loading", None, "it is loading its model"
    # Under a prefix, even /health wants the key. A server that refuses it is at least not frozen.
    if code not in (200, 401):
        answer = f"answers /health with status {code}" if code else f"did not answer /health in {patience:g} s"
        return "down", "frozen", f"its process is there, and {answer}"
    if too_hot:
        return "draining", None, "a card is too hot, so a gateway sends it no new requests"
    if _is_marked(layout, name):
        return "draining", None, "a run is about to restart or to tune it, so a gateway sends it no new requests"
    return "serving", None, None


def _is_young(layout: Layout, name: str) -> bool:
    try:
        return time.time() - (layout.run_dir / name / "process.json").stat().st_mtime < START_SECONDS
    except OSError:
        return False


def _build(deployed: Deployed) -> str | None:
    record = records.BUILD_MANIFEST.read(Path(deployed.settings.binary).parent.parent / manifest.NAME)
    return record.get("fingerprint") if record else None


def _add_shelf(status: InstanceStatus, client: Client, deployed: Deployed, log: str, patience: float) -> None:
    if (children := read_children(deployed, 2)) is None:
        _add_activity(status, ServerActivity(why_unknown="it did not list its models"), log)
        return
    status["shelf"] = {key: _state_of(model, children.get(key), patience) for key, model in deployed.shelved.items()}
    loaded, loading, failed, frozen, missing = (
        [key for key, found in status["shelf"].items() if found == state]
        for state in ("loaded", "loading", "failed", "frozen", "missing")
    )
    each = [read_activity(client, key) for key in loaded]
    why = next((one.why_unknown for one in each if one.busy_slots is None), "")
    build = next((one.build for one in each), None)
    slots, busy = sum(one.slots or 0 for one in each), sum(one.busy_slots or 0 for one in each)
    _add_activity(status, ServerActivity(why_unknown=why) if why else ServerActivity(False, build, slots, busy), log)
    status["loaded"] = loaded
    if status["state"] == "serving" and not loaded:
        status["state"] = "loading" if loading else "idle"
        status["reason"] = f"it is loading {loading[0]}" if loading else "no model is loaded until a request names one"
    faults = {"failed to load or crashed; see its log": failed, "does not answer": frozen, "lacks its file": missing}
    said = [f"{', '.join(keys)} {fault}" for fault, keys in faults.items() if keys]
    status["reason"] = "; ".join(said) or status["reason"]
    if failed:
        status["last_failure"] = cause_of_death(log) or status["last_failure"]


def _state_of(model: Deployed, child: Child | None, patience: float) -> str:
    if child and child.is_running:
        return "frozen" if child.is_frozen(patience) else child.state
    if not all(Path(file).exists() for file in model.launch.files):
        return "missing"
    return child.state if child else "unloaded"


def _add_activity(status: InstanceStatus, activity: ServerActivity, log: str) -> None:
    if activity.asleep and status["state"] == "serving":
        status["state"], status["reason"] = "idle", "it has unloaded its model, and loads it for the next request"
    status["slots"], status["busy_slots"] = activity.slots, activity.busy_slots
    status["build"], status["tokens_per_second"] = status["build"] or activity.build, recent_speed(log)
    status["unknown"].update(
        dict.fromkeys(("slots", "busy_slots", "build", "loaded"), activity.why_unknown or "it does not report it"),
        tokens_per_second="the end of its log shows no finished reply",
    )


def _add_efficiency(status: InstanceStatus, cooling: Cooling | None) -> None:
    cards = cooling["cards"] if cooling else {}
    watts = [cards.get(uuid, {}).get("working_watts") or 0 for uuid in status["cards"] or ()]
    if status["remote_cards"]:
        status["unknown"]["tokens_per_joule"] = "the power of its remote cards is measured on other hosts"
        return
    if (speed := status["tokens_per_second"]) and watts and all(watts):
        status["tokens_per_joule"] = round(speed / sum(watts), 3)
    status["unknown"]["tokens_per_joule"] = "it takes a recent reply, and a governor that has seen its cards work"
