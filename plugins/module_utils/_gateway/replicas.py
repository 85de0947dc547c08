"""Find the instances that the gateway serves, and where it reaches them. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from .._cooling.plan import metrics_address
from .._core.errors import FleetError
from .._core.inputs import as_mapping, as_words, suggestion
from .._core.network import host_and_port, ip_address, is_loopback, reachable_here
from .._instances.endpoints import VARIABLE, Offer, api_keys, enabled_instances, read_offers
from .syntax import identifier

_DEFAULT_SLOTS = 4  # llama-server's own
_LONGEST_NAME = 200


class HostEntry(TypedDict):
    """A host's variables, as the inventory has them."""

    instances: object  # None if the inventory says nothing of them
    api_key: object
    address: object
    governor: object  # gpu_cooling_metrics


@dataclass(frozen=True)
class Replica:
    host: str  # in the inventory
    name: str
    models: list[str]
    address: str  # an IP address or a host name; empty if that name could not be resolved
    ipv4_only: bool
    port: int
    status_port: int
    slots: int
    tls: bool
    prefix: str
    key: str | None = None  # the name of its API key, which travels apart so that it stays hidden
    task: str | None = None  # a record of format 1 does not tell
    metrics: bool = False
    # A shelf is one replica for each of its models.
    shelved: str = ""
    has_alias: bool = True  # a record of format 1 or 2 does not tell

    @property
    def own_name(self) -> str:
        return self.shelved or self.name

    @property
    def label(self) -> str:
        return f"{self.name} on {self.host}"


def chosen_hosts(value: object, groups: Mapping[str, Sequence[str]]) -> list[str]:
    hosts: set[str] = set()
    for name in as_words(value):
        if name not in groups["all"] and name not in groups:
            hint = suggestion(name, [*groups, *groups["all"]])
            raise FleetError(f"llama_gateway_hosts: '{name}' is no host or group of the inventory.{hint}")
        hosts.update([name] if name in groups["all"] else groups[name])
    return sorted(hosts)


def read_replicas(host: str, entry: HostEntry, own: bool) -> list[tuple[Replica, str | None]]:
    """One host's instances, each with its API key. Loopback ones keep that address, on any host."""
    instances = enabled_instances(entry["instances"])
    keys = api_keys(instances, entry["api_key"])
    return [
        (replace(_replica(host, name, offer, entry, own), shelved=key), keys.get(name))
        for name, value in sorted(instances.items())
        for key, offer in read_offers(name, value).items()
    ]


def by_instance(replicas: Iterable[Replica]) -> list[Replica]:
    """With the models of a shelf under one."""
    merged: dict[str, Replica] = {}
    for replica in replicas:
        earlier = merged[replica.label].models if replica.label in merged else []
        merged[replica.label] = replace(replica, models=[*earlier, *replica.models])
    return list(merged.values())


def after_rollback(entry: HostEntry, served: Mapping[str, Mapping[str, object]]) -> HostEntry:
    """Put the instances that a host has gone back to in place of the inventory's, with the keys that it gave them."""
    keys = api_keys({**as_mapping(entry["instances"], VARIABLE), "": {}}, entry["api_key"])
    instances = {
        name: {**one, **({"api_key": key} if (key := one["has_key"] and keys.get(name, keys.get(""))) else {})}
        for name, one in served.items()
    }
    return {**entry, "instances": instances, "api_key": None}


def governor_target(entry: HostEntry, own: bool) -> str | None:
    """Where the gateway's host finds the metrics of this host's governor, if it can."""
    if not (listens := metrics_address(entry["governor"])):
        return None
    address = reachable_here(listens["host"])
    if not own and address != listens["host"]:
        address = str(entry["address"]).strip().strip("[]")
    if not own and is_loopback(address):
        return None
    return host_and_port(address, listens["port"])


def name_keys(keyed: Iterable[tuple[Replica, str | None]]) -> tuple[list[Replica], dict[str, str]]:
    """The replicas, and their keys by name. A key is named after the first replica that has it."""
    names: dict[str, str] = {}
    replicas = [
        replace(replica, key=key and names.setdefault(key, identifier(f"{replica.name}.{replica.host}")))
        for replica, key in keyed
    ]
    return replicas, {name: key for key, name in names.items()}


def _replica(host: str, name: str, offer: Offer, entry: HostEntry, own: bool) -> Replica:
    where = f"{VARIABLE}.{name}"
    listens = offer.endpoint.address
    everywhere = listens != reachable_here(listens)
    return Replica(
        host=host,
        name=name,
        models=_models(offer.alias, f"{where}.alias"),
        address=_address(entry["address"], listens, where) if everywhere and not own else reachable_here(listens),
        ipv4_only=listens == "0.0.0.0",
        port=offer.endpoint.port,
        status_port=offer.endpoint.status_port,
        slots=offer.slots or _DEFAULT_SLOTS,
        tls=offer.endpoint.tls,
        prefix=_prefix(offer.endpoint.prefix, f"{where}.options.api-prefix"),
        task=offer.task.value,
        metrics=offer.metrics,
        has_alias=offer.has_alias,
    )


def _models(alias: str, where: str) -> list[str]:
    """llama-server takes an alias with commas as several names."""
    names = sorted({name.strip() for name in alias.split(",")} - {""})
    if not names or any(not name.isprintable() or len(name.encode()) > _LONGEST_NAME for name in names):
        raise FleetError(f"{where} must be printable text of 1 to {_LONGEST_NAME} bytes.")
    return names


def _prefix(prefix: str, where: str) -> str:
    if not re.fullmatch(r"(/[\w.~-]+)*", prefix, re.ASCII):
        raise FleetError(f"{where} must be a path such as /llama, of letters, digits and '_.~-', with no '/' last.")
    return prefix


def _address(given: object, listens: str, where: str) -> str:
    """Where another host finds an instance that listens on every address."""
    fix = "Set llama_gateway_replica_address, for this host, to the address or name by which the gateway reaches it."
    text = str(given).strip().strip("[]")
    address = ip_address(text) or text
    if not (ip_address(text) or re.fullmatch(r"\w[\w.-]{0,252}", text, re.ASCII)):
        raise FleetError(f"'{text}' is neither an IP address nor a host name. {fix}")
    if is_loopback(reachable_here(address)):
        raise FleetError(f"{where} would be looked for at {address}, which is the gateway's own host. {fix}")
    if ":" in address and listens == "0.0.0.0":
        raise FleetError(f"{where}.host is 0.0.0.0, which {address} does not reach. Write '::' there. Or: {fix}")
    return address
