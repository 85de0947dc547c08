"""Check the gateway's variables against the inventory, on the controller. No I/O."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._core.errors import FleetError, all_errors
from .._core.inputs import suggestion
from .._core.network import is_loopback
from .._instances.endpoints import VARIABLE
from .pools import full_load, pools_of
from .replicas import HostEntry, Replica, governor_target, name_keys, read_replicas
from .settings import GatewaySettings, key_digests, read_settings


@dataclass(frozen=True)
class Plan:
    settings: GatewaySettings
    replicas: list[Replica]
    replica_keys: dict[str, str]
    client_digests: list[str]
    governors: dict[str, str]  # by host, the address and port of its metrics


def plan_gateway(
    given: Mapping[str, object], fleet: Mapping[str, HostEntry], own_host: str, is_rollback: bool = False
) -> tuple[Plan, list[str]]:
    """Return the plan, and warnings."""
    with all_errors() as check:
        with check():
            settings = read_settings(given)
        digests = key_digests(given["api_keys"])
    found: list[tuple[Replica, str | None]] = []
    governors = {}
    for host, variables in sorted(fleet.items()):
        try:
            found += read_replicas(host, variables, host == own_host)
            if target := governor_target(variables, host == own_host):
                governors[host] = target
        except FleetError as error:
            raise FleetError(f"{host}: {error}") from None
    hidden = dict.fromkeys(one.label for one, __ in found if one.host != own_host and is_loopback(one.address))
    replicas, keys = name_keys((replica, key) for replica, key in found if replica.label not in hidden)
    for replica in replicas:
        if replica.host == own_host and settings.port in (replica.port, replica.status_port):
            raise FleetError(f"llama_gateway_port: {VARIABLE}.{replica.name} uses {settings.port}. Choose another.")
    if not (digests or settings.allow_unauthenticated):
        _refuse_open_door(settings, replicas)
    warnings = [
        f"The gateway on {own_host} leaves out {label}, which listens on loopback. To serve it, give it "
        "host: 0.0.0.0 and an api_key; otherwise leave its host out of llama_gateway_hosts."
        for label in hidden
    ]
    if not replicas:
        warnings.append(f"The gateway on {own_host} has nothing to serve. See llama_gateway_hosts and {VARIABLE}.")
    _refuse_unlike_kinds(replicas)
    if not is_rollback:  # which may have removed that model
        _check_default_model(settings.default_model, replicas)
    if settings.max_connections and settings.max_connections <= (needed := full_load(pools_of(replicas), settings)):
        warnings.append(
            f"llama_gateway_max_connections is {settings.max_connections}, but the models' slots and queues hold "
            f"{needed} requests, so one busy model can keep the others waiting. Remove the variable, or raise it."
        )
    return Plan(settings, replicas, keys, digests, governors), warnings


def _refuse_unlike_kinds(replicas: list[Replica]) -> None:
    first: dict[str, Replica] = {}
    for model, replica in ((model, one) for one in replicas for model in one.models):
        if (other := first.setdefault(model, replica)).task != replica.task:
            raise FleetError(
                f"{VARIABLE}: {other.label} and {replica.label} are both called '{model}', but one is to {other.task} "
                f"and the other to {replica.task}. The gateway would mix their requests. Give one another alias."
            )


def _check_default_model(name: str | None, replicas: list[Replica]) -> None:
    models = sorted({model for replica in replicas for model in replica.models})
    known = {one.removesuffix(":latest") for pool in pools_of(replicas) for one in (*pool.models, *pool.unlisted)}
    if name is not None and name.removesuffix(":latest") not in known:
        raise FleetError(
            f"llama_gateway_default_model: the gateway serves no '{name}'.{suggestion(name, models)} "
            f"Give one of its models: {', '.join(models) or 'it has none'}."
        )


def _refuse_open_door(settings: GatewaySettings, replicas: list[Replica]) -> None:
    fix = "Set llama_gateway_api_keys, or llama_gateway_allow_unauthenticated: true."
    if not is_loopback(settings.host):
        raise FleetError(f"The gateway would listen on {settings.host} with no API key. {fix}")
    for replica in replicas:
        if replica.key is not None:
            raise FleetError(f"{replica.label} needs a key, and the gateway would let this host in without one. {fix}")
