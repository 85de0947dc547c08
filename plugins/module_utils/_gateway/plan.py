"""Check the gateway's variables against the inventory, on the controller. No I/O."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._core.errors import FleetError
from .._serving.endpoints import VARIABLE
from .replicas import HostEntry, Replica, name_keys, read_replicas
from .settings import Settings, is_loopback, key_digests, read_settings


@dataclass(frozen=True)
class Plan:
    settings: Settings
    replicas: list[Replica]
    replica_keys: dict[str, str]
    client_digests: list[str]


def plan_gateway(given: Mapping[str, object], fleet: Mapping[str, HostEntry], own_host: str) -> tuple[Plan, list[str]]:
    """The plan, and warnings."""
    settings, digests = read_settings(given), key_digests(given["api_keys"])
    found: list[tuple[Replica, str | None]] = []
    for host, variables in sorted(fleet.items()):
        try:
            found += read_replicas(host, variables, host == own_host)
        except FleetError as error:
            raise FleetError(f"{host}: {error}") from None
    hidden = [replica for replica, __ in found if replica.host != own_host and is_loopback(replica.address)]
    replicas, keys = name_keys((replica, key) for replica, key in found if replica not in hidden)
    for replica in replicas:
        if replica.host == own_host and settings.port in (replica.port, replica.status_port):
            raise FleetError(f"llama_gateway_port: {VARIABLE}.{replica.name} uses {settings.port}. Choose another.")
    if not (digests or settings.allow_unauthenticated):
        _refuse_open_door(settings, replicas)
    warnings = [
        f"The gateway on {own_host} leaves out {replica.label}, which listens on loopback. To serve it, give it "
        "host: 0.0.0.0 and an api_key; otherwise leave its host out of llama_gateway_hosts."
        for replica in hidden
    ]
    if not replicas:
        warnings.append(f"The gateway on {own_host} has nothing to serve. See llama_gateway_hosts and {VARIABLE}.")
    return Plan(settings, replicas, keys, digests), warnings


def _refuse_open_door(settings: Settings, replicas: list[Replica]) -> None:
    fix = "Set llama_gateway_api_keys, or llama_gateway_allow_unauthenticated: true."
    if not is_loopback(settings.host):
        raise FleetError(f"The gateway would listen on {settings.host} with no API key. {fix}")
    for replica in replicas:
        if replica.key is not None:
            raise FleetError(f"{replica.label} needs a key, and the gateway would let this host in without one. {fix}")
