"""What only several hosts together show. No I/O."""

from __future__ import annotations

from collections.abc import Mapping

from .status_types import HostStatus, InstanceStatus, ReplicaStatus


def with_own_states(status: HostStatus, fleet: Mapping[str, HostStatus]) -> HostStatus:
    """A gateway cannot tell a replica that is stopped, or hot, from one behind a firewall. The replica's host can."""
    status = {**status, "instances": {name: _with_workers(one, fleet) for name, one in status["instances"].items()}}
    if not (gateway := status["gateway"]):
        return status
    replicas: list[ReplicaStatus] = [{**one, "own_state": _own_state(one, fleet)} for one in gateway["replicas"]]
    return {**status, "gateway": {**gateway, "replicas": replicas}}


def _with_workers(instance: InstanceStatus, fleet: Mapping[str, HostStatus]) -> InstanceStatus:
    """Nor can a head tell a worker that its governor has stopped from one that is lost."""
    for card in instance["remote_cards"] if instance["fault"] == "worker" else ():
        worker = fleet[card["host"]]["workers"].get(card["worker"]) if card["host"] in fleet else None
        if worker and worker["state"] == "hot":
            reason = f"the governor of {card['host']} keeps the worker for {card['card']} stopped until it is cool"
            return {**instance, "state": "hot", "fault": None, "reason": reason}
    return instance


def _own_state(replica: ReplicaStatus, fleet: Mapping[str, HostStatus]) -> str | None:
    if not (host := fleet.get(replica["host"])):
        return None
    if host["state"] == "unreachable":
        return "unreachable"
    instance = host["instances"].get(replica["instance"])
    return instance["state"] if instance else None
