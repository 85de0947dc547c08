"""Find the instances that the gateway serves, from the inventory alone. No I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.errors import FleetError
from .._core.inputs import as_int, as_line, as_list, as_mapping, suggestion
from .._core.network import reachable_here
from .._llama.flags import flag_name
from .._serving.instances import VARIABLE, api_keys, serving_port, status_port
from .settings import ip_address, is_loopback, listen_address

INSTANCE_KEYS = ("alias", "host", "port", "status_port", "parallel", "api_key")
OPTIONS = ("parallel", "np", "api-prefix", "ssl-cert-file")
_DEFAULT_SLOTS = 4  # llama-server's own
_LONGEST_NAME = 200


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
    key: int | None  # its place in the list of keys, which travels apart so that it stays hidden

    @property
    def label(self) -> str:
        return f"{self.name} on {self.host}"


def chosen_hosts(value: object, groups: Mapping[str, Sequence[str]]) -> list[str]:
    hosts: set[str] = set()
    for name in (word for item in as_list(value) for word in str(item).replace(",", " ").split()):
        if name not in groups["all"] and name not in groups:
            hint = suggestion(name, [*groups, *groups["all"]])
            raise FleetError(f"llama_gateway_hosts: '{name}' is no host or group of the inventory.{hint}")
        hosts.update([name] if name in groups["all"] else groups[name])
    return sorted(hosts)


def read_replicas(host: str, variables: Mapping[str, Any], own: bool, keys: list[str]) -> list[Replica]:
    """One host's instances. Their keys are added to `keys`. Loopback ones keep that address, on any host."""
    instances = as_mapping(variables["instances"], VARIABLE)
    own_keys = api_keys(instances, variables["api_key"])
    keys.extend(key for key in dict.fromkeys(own_keys.values()) if key not in keys)
    replicas = []
    for name, value in sorted(instances.items()):
        where = f"{VARIABLE}.{name}"
        given = {key: item for key, item in as_mapping(value, where).items() if item is not None}
        options = {flag_name(key): item for key, item in as_mapping(given.get("options"), f"{where}.options").items()}
        listens = listen_address(given.get("host", "127.0.0.1"), f"{where}.host")
        everywhere = listens != reachable_here(listens)
        replicas.append(
            Replica(
                host=host,
                name=name,
                models=_models(given.get("alias", name), f"{where}.alias"),
                address=_address(variables, listens, where) if everywhere and not own else reachable_here(listens),
                ipv4_only=listens == "0.0.0.0",
                port=serving_port(given, where),
                status_port=status_port(given, where),
                slots=_slots(given.get("parallel", options.get("parallel", options.get("np"))), f"{where}.parallel"),
                tls=bool(options.get("ssl-cert-file")),
                prefix=_prefix(options.get("api-prefix"), f"{where}.options.api-prefix"),
                key=keys.index(own_keys[name]) if name in own_keys else None,
            )
        )
    return replicas


def _models(alias: object, where: str) -> list[str]:
    """llama-server takes an alias with commas as several names."""
    names = sorted({name.strip() for name in as_line(alias, where).split(",")} - {""})
    if not names or any(not name.isprintable() or len(name.encode()) > _LONGEST_NAME for name in names):
        raise FleetError(f"{where} must be printable text of 1 to {_LONGEST_NAME} bytes.")
    return names


def _slots(value: object, where: str) -> int:
    return _DEFAULT_SLOTS if str(value).strip() in ("None", "-1", "auto") else as_int(value, where, 1, 256)


def _prefix(value: object, where: str) -> str:
    prefix = "" if value is None else str(value)
    if not re.fullmatch(r"(/[\w.~-]+)*", prefix, re.ASCII):
        raise FleetError(f"{where} must be a path such as /llama, of letters, digits and '_.~-', with no '/' last.")
    return prefix


def _address(variables: Mapping[str, Any], listens: str, where: str) -> str:
    """Where another host finds an instance that listens on every address."""
    fix = "Set llama_gateway_replica_address, for this host, to the address or name by which the gateway reaches it."
    text = str(variables["address"]).strip().strip("[]")
    address = ip_address(text) or text
    if not (ip_address(text) or re.fullmatch(r"\w[\w.-]{0,252}", text, re.ASCII)):
        raise FleetError(f"'{text}' is neither an IP address nor a host name. {fix}")
    if is_loopback(reachable_here(address)):
        raise FleetError(f"{where} would be looked for at {address}, which is the gateway's own host. {fix}")
    if ":" in address and listens == "0.0.0.0":
        raise FleetError(f"{where}.host is 0.0.0.0, which {address} does not reach. Write '::' there. Or: {fix}")
    return address
