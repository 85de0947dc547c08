"""What only several hosts together show. No I/O."""

from __future__ import annotations

from collections.abc import Mapping

from .status_types import HostStatus, ReplicaStatus


def with_own_states(status: HostStatus, fleet: Mapping[str, HostStatus]) -> HostStatus:
    """A gateway cannot tell a replica that is stopped, or hot, from one behind a firewall. The replica's host can."""
    if not (gateway := status["gateway"]):
        return status
    replicas: list[ReplicaStatus] = [{**one, "own_state": _own_state(one, fleet)} for one in gateway["replicas"]]
    return {**status, "gateway": {**gateway, "replicas": replicas}}


def _own_state(replica: ReplicaStatus, fleet: Mapping[str, HostStatus]) -> str | None:
    if not (host := fleet.get(replica["host"])):
        return None
    if host["state"] == "unreachable":
        return "unreachable"
    instance = host["instances"].get(replica["instance"])
    return instance["state"] if instance else None
