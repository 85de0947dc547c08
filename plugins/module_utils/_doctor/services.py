"""Faults of the instances and the gateway, from what `make status` observes."""

from __future__ import annotations

from collections.abc import Iterator

from .._deployed.answers import USUAL_CAUSES
from .._gateway.control import OTHER_MODEL
from .._llama.failures import KILLED, KILLED_AT_LIMIT
from .._status.status_types import GatewayStatus, HostStatus, InstanceStatus, ReplicaStatus
from .findings import Finding
from .situation import Situation

# A replica that its own host reports so has a finding there, or is no fault.
_EXPLAINED = ("down", "hot", "paused", "loading", "unreachable")


def check_services(status: HostStatus, situation: Situation, cards_explained: bool) -> Iterator[Finding]:
    """With `cards_explained`, another finding says why a card does not work."""
    if status["state"] != "reachable":
        cause = f"Whether any are down could not be seen: {status['reason']}"
        yield Finding("services_unseen", "warning", "services", cause, "Run `make status ARGS=-vvv` for the details.")
        return
    gateway = status["gateway"]
    services: dict[str, InstanceStatus | GatewayStatus] = {
        **{f"instance {name}": instance for name, instance in status["instances"].items()},
        **({"gateway": gateway} if gateway else {}),
    }
    for subject, service in services.items():
        if service["state"] is None:
            cause = f"Whether it is running could not be seen: {service['reason']}."
            yield Finding("services_unseen", "note", subject, cause, "Give the doctor root; -K asks for the password.")
        elif service["fault"] == "missing":
            cause = "The inventory has it, and it is not set up on this host."
            fix = situation.if_site_runs("Run `make up`.", situation.obstacle or "")
            yield Finding("service_missing", "warning", subject, cause, fix)
    for due in status["waiting"]:
        if due["kind"] == "files":
            yield Finding("server_files_missing", "warning", "instances", due["why"], due["fix"])
        elif due["kind"] == "certificate":
            yield Finding("tunnel_certificate_ending", "warning", "tunnel", due["why"], due["fix"])
        elif due["kind"] == "gateway_certificate":
            yield Finding("gateway_certificate_ending", "warning", "gateway", due["why"], due["fix"])
    for name, worker in status["workers"].items():
        if worker["fault"] in ("stopped", "damaged"):
            subject = f"worker for {worker['instance']} on {worker['head']}" if worker["head"] else f"worker {name}"
            fix = f"Read `{worker['log']}` for the cause. Then run `make up` on this host and on its head's."
            yield Finding(
                "worker_down", "error", subject, f"Its head cannot serve without it: {worker['reason']}.", fix
            )
    for name, instance in status["instances"].items():
        yield from _check_instance(name, instance, situation, cards_explained)
    if gateway:
        yield from _check_gateway(gateway, situation)


def _check_instance(
    name: str, instance: InstanceStatus, situation: Situation, cards_explained: bool
) -> Iterator[Finding]:
    if instance["fault"] == "worker":
        fix = (
            "It starts by itself once the worker is back. If that host shows no fault, check its firewall and its "
            "llama_server_worker_address, and run `make up` on both hosts."
        )
        yield Finding("worker_lost", "error", f"instance {name}", f"It serves nothing: {instance['reason']}.", fix)
    if instance["garbage"]:
        cause = f"{', '.join(instance['garbage'])} answered its test with garbage: one token over and over."
        yield Finding("garbage_answer", "warning", f"instance {name}", cause, USUAL_CAUSES)
    yield from _check_shelf(name, instance)
    failure = instance["last_failure"]
    if instance["fault"] not in ("stopped", "frozen", "damaged"):
        # The kernel's log has a finding of its own.
        if failure and not (failure in (KILLED, KILLED_AT_LIMIT) and situation.host.get("oom_kills")):
            cause = f"It has died with its present settings, since {failure['cause']}."
            yield Finding("server_died", "warning", f"instance {name}", cause, failure["fix"])
        return
    working = {card.get("uuid") for card in situation.gpu.get("cards") or [] if card.get("state") == "ok"}
    lacking = [uuid for uuid in instance["cards"] or [] if uuid not in working]
    if lacking and cards_explained:
        return
    cause, fix = f"It serves nothing: {instance['reason']}.", _restart(instance, situation)
    if failure and instance["fault"] == "stopped":
        cause = f"It serves nothing: it has died, since {failure['cause']}."
        fix = f"{failure['fix']}{situation.if_site_runs(' Then run `make up`.')} More: `{instance['log']}`."
    if lacking:
        cause += f" The host has no working card {', '.join(lacking)}."
        fix = "Put the card back, or give the instance other `cards` in the inventory."
    code = "server_frozen" if instance["fault"] == "frozen" else "server_down"
    yield Finding(code, "error", f"instance {name}", cause, fix)


def _check_shelf(name: str, instance: InstanceStatus) -> Iterator[Finding]:
    for key, state in instance["shelf"].items():
        subject, more = f"model {key} of {name}", f"`make logs NAME={key}` shows its log."
        if state == "frozen":
            fix = f"Its shelf ends it within a minute, and loads it again for the next request. {more}"
            yield Finding("model_frozen", "error", subject, "Its process is there, and does not answer.", fix)
        elif state == "missing":
            fix = (
                "If the inventory names a download, run `make up` to fetch it again. Otherwise put the file back, or "
                "give the model `enabled: false` and run `make up`."
            )
            yield Finding("model_file_missing", "error", subject, "It cannot load, since a file of it is gone.", fix)


def _check_gateway(gateway: GatewayStatus, situation: Situation) -> Iterator[Finding]:
    if gateway["fault"] in ("stopped", "frozen", "damaged"):
        code = "gateway_frozen" if gateway["fault"] == "frozen" else "gateway_down"
        cause = f"It takes no requests: {gateway['reason']}."
        yield Finding(code, "error", "gateway", cause, _restart(gateway, situation))
    for replica in gateway["replicas"]:
        if replica["state"] == "down" and replica["own_state"] not in _EXPLAINED:
            place = f" at {replica['address']}, port {replica['port']}" if replica["address"] else ""
            cause = f"The gateway cannot use it{place}: {replica['reason']}."
            subject = f"{replica['instance']} on {replica['host']}"
            yield Finding("replica_down", "error", subject, cause, _reconnect(replica))


def _restart(service: InstanceStatus | GatewayStatus, situation: Situation) -> str:
    if not service["log"]:
        return situation.if_site_runs("Run `make up`, which writes the file anew.", situation.obstacle or "")
    by_hand = "restart that unit" if situation.host.get("systemd") else "run its role"
    return f"Read `{service['log']}` for the cause. Then {situation.if_site_runs('run `make up`', by_hand)}."


def _reconnect(replica: ReplicaStatus) -> str:
    host = replica["host"]
    if (replica["reason"] or "").endswith(" 401"):
        return f"The two have different API keys. Run the llama_server role on {host}, and llama_gateway here."
    if replica["reason"] == OTHER_MODEL:
        return f"The two were changed in different runs. Run `make up` on both {host} and this host."
    route = f"check the firewall of {host}, and its llama_gateway_replica_address."
    return f"It runs, so {route}" if replica["own_state"] else f"Run the doctor on {host} too. If it runs, {route}"
