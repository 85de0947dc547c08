"""The fleet's status: one structure, shown as tables and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

from ...module_utils._llama.layers import Decision
from ...module_utils._model.server import label_of
from ...module_utils._status.fleet import with_own_states
from ...module_utils._status.status_types import CardStatus, HostStatus, InstanceStatus, ReplicaStatus, WorkerStatus
from .._run.collected import Collected
from .._run.stores import STATUS_ENTRIES
from .tables import table

FORMAT = 1
STATUSES = Collected(STATUS_ENTRIES)
_CARD_COLUMNS = ("host", "card", "address", "memory", "power", "energy", "heat", "state")
_SERVICE_COLUMNS = ("host", "service", "state", "models", "busy", "tokens/s", "tokens/J", "build", "endpoint")
_REPLICA_COLUMNS = ("gateway", "replica", "state", "models", "reason")


class StatusReport(TypedDict):
    format: int
    time: str
    hosts: dict[str, HostStatus]


def build_status(hosts: Mapping[str, HostStatus], time: str) -> StatusReport:
    joined = {name: with_own_states(status, hosts) for name, status in hosts.items()}
    return {"format": FORMAT, "time": time, "hosts": joined}


def _number(value: float | None, digits: int = 0, unit: int = 1) -> str:
    return "?" if value is None else f"{value / unit:.{digits}f}"


def _card_row(card: CardStatus, levels: Mapping[str, str]) -> dict[str, str]:
    level = levels.get(card["uuid"] or "", "normal")
    return {
        "card": card["name"].removeprefix("NVIDIA ").removeprefix("GeForce "),
        "address": card["address"].removeprefix("0000:"),
        "memory": f"{_number(card['memory_used_mib'], 1, 1024)}/{_number(card['memory_mib'], 1, 1024)} GiB",
        "power": f"{_number(card['watts'])}/{_number(card['limit_watts'])} W",
        "energy": f"{_number(card['joules'], 2, 3_600_000)} kWh",
        "heat": f"{_number(card['celsius'])}/{_number(card['limit_celsius'])} °C",
        "state": card["state"] if level == "normal" else f"{card['state']}, cooling: {level}",
    }


def _few(models: Sequence[str]) -> str:
    return ", ".join(models) if len(models) <= 4 else f"{', '.join(models[:3])} and {len(models) - 3} more"


def _models(instance: InstanceStatus) -> str:
    if (loaded := instance["loaded"]) is None or not instance["on_demand"]:
        return ", ".join(instance["models"] or "?")
    return f"{', '.join(loaded) or 'none'} loaded, of {len(instance['shelf'] or instance['models'] or ())}"


def _instance_row(name: str, instance: InstanceStatus) -> dict[str, str]:
    row = {
        "service": name,
        "state": instance["state"] or "?",
        "models": _models(instance),
        "build": instance["build"] or "?",
        "endpoint": instance["endpoint"] or "?",
        "reason": instance["reason"] or "",
    }
    if instance["state"] in ("down", "hot", "paused", "loading"):
        return row
    if instance["busy_slots"] is None and not instance["reason"]:
        row["reason"] = f"its busy slots are unknown, since {instance['unknown']['busy_slots']}"
    busy = f"{_number(instance['busy_slots'])}/{_number(instance['slots'])}"
    rates = {
        "tokens/s": _number(instance["tokens_per_second"], 1),
        "tokens/J": _number(instance["tokens_per_joule"], 2),
    }
    return {**row, "busy": busy, **rates}


def _worker_row(name: str, worker: WorkerStatus) -> dict[str, str]:
    row = {"service": f"({name})", "state": worker["state"] or "?", "reason": worker["reason"] or ""}
    if not worker["card"]:
        return row
    card = worker["card"].removeprefix("NVIDIA ").removeprefix("GeForce ")
    place = {"models": f"{worker['instance']} on {worker['head']}", "endpoint": f"port {worker['port']}"}
    return {**row, **place, "service": f"(worker: {card})"}


def service_rows(status: HostStatus) -> list[dict[str, str]]:
    rows = [_instance_row(name, instance) for name, instance in status["instances"].items()]
    rows += [_worker_row(name, worker) for name, worker in status["workers"].items()]
    if governor := status["governor"]:
        reason = "it is not running, so the cards are unguarded" if governor["state"] == "down" else ""
        rows.append({"service": "(governor)", "state": governor["state"], "reason": reason})
    if gateway := status["gateway"]:
        models = sorted({model for replica in gateway["replicas"] for model in replica["models"]})
        cells = {"state": gateway["state"] or "?", "models": _few(models), "endpoint": gateway["endpoint"] or "?"}
        rows.append({"service": "(gateway)", **cells, "reason": gateway["reason"] or ""})
    return rows


def _replica_row(replica: ReplicaStatus) -> dict[str, str]:
    own = f"; its host says {replica['own_state']}" if replica["state"] == "down" and replica["own_state"] else ""
    return {
        "replica": f"{replica['instance']} on {replica['host']}",
        "state": replica["state"] or "?",
        "models": _few(replica["models"]),
        "reason": f"{replica['reason'] or ''}{own}",
    }


def replica_rows(status: HostStatus) -> list[dict[str, str]]:
    return [_replica_row(replica) for replica in status["gateway"]["replicas"]] if status["gateway"] else []


def _remarks(host: str, status: HostStatus) -> Iterator[str]:
    if status["reason"]:
        yield f"{host}: {status['reason']}"
    for card in status["cards"]:
        if card["state"] != "ok" and (why := card["unknown"].get("celsius")):
            yield f"{host}: {card['name']} ({card['address']}): {why}."
    yield from (f"{host}: {row['service']}: {row['reason']}." for row in service_rows(status) if row["reason"])
    for name, instance in status["instances"].items():
        if resting := [key for key, state in instance["shelf"].items() if state == "unloaded"]:
            yield f"{host}: {name}: loads on demand: {', '.join(resting)}."
        for one in instance["settings"]:
            choice = Decision(one["options"], one["why"], one["layer"])
            yield f"{host}: {label_of(name, one['model'] or '')}: {choice}."
        if failure := instance["last_failure"]:
            yield f"{host}: {name}: it has died, since {failure['cause']}. {failure['fix']}"
        if instance["garbage"]:
            yield f"{host}: {name}: {', '.join(instance['garbage'])} answered its test with garbage."
    yield from (f"{host}: waits: {due['why']} {due['fix']}" for due in status["waiting"])


def as_tables(report: StatusReport) -> str:
    cards, services, replicas, remarks = [], [], [], []
    for host, status in report["hosts"].items():
        levels = status["governor"]["levels"] if status["governor"] else {}
        nothing = (
            {"service": "(none)"} if status["state"] == "reachable" else {"service": "?", "state": status["state"]}
        )
        cards += [{"host": host, **_card_row(card, levels)} for card in status["cards"]]
        services += [{"host": host, **row} for row in service_rows(status) or [nothing]]
        replicas += [{"gateway": host, **row} for row in replica_rows(status)]
        remarks += list(_remarks(host, status))
    tables = ((_CARD_COLUMNS, cards), (_SERVICE_COLUMNS, services), (_REPLICA_COLUMNS, replicas))
    blocks = [*(table(columns, rows) for columns, rows in tables if rows), remarks]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)
