"""What runs on a host, as docs/status.md describes it. Each `unknown` says why a value beside it is None."""

from __future__ import annotations

from typing import Literal, TypedDict

State = Literal["serving", "idle", "loading", "draining", "hot", "paused", "down"]
# Why a service is down. `unguarded` is an instance that may not run while the governor does not.
Fault = Literal["missing", "damaged", "stopped", "frozen", "unguarded"]

NEEDS_ROOT = "only root can read it"
NOT_SET_UP = "the inventory has it, and it is not set up on the host"


class CardStatus(TypedDict):
    name: str
    address: str
    uuid: str | None
    state: str
    memory_used_mib: int | None
    memory_mib: int | None
    watts: float | None
    limit_watts: float | None
    joules: float | None  # since the governor started
    celsius: int | None
    limit_celsius: int | None
    unknown: dict[str, str]


class InstanceStatus(TypedDict):
    state: State | None
    fault: Fault | None
    reason: str | None  # for any state but serving, and for a shelved model that has failed
    models: list[str] | None
    on_demand: bool  # it is a shelf
    loaded: list[str] | None  # the models that are in memory now
    cards: list[str] | None  # UUIDs
    busy_slots: int | None
    slots: int | None
    tokens_per_second: float | None
    tokens_per_joule: float | None
    build: str | None
    endpoint: str | None
    log: str | None  # the command that shows it
    unknown: dict[str, str]


class GovernorStatus(TypedDict):
    state: Literal["running", "down"]
    mode: str
    levels: dict[str, str]  # by UUID


class ReplicaStatus(TypedDict):
    host: str
    instance: str
    models: list[str]
    address: str
    port: int
    state: str | None  # ready, draining, paused or down; None while the gateway cannot be asked
    reason: str | None
    own_state: str | None  # what the replica's own host says of it, or unreachable; None if that host was not read


class GatewayStatus(TypedDict):
    state: Literal["serving", "down"] | None
    fault: Fault | None
    reason: str | None
    endpoint: str | None
    log: str | None
    replicas: list[ReplicaStatus]
    unknown: dict[str, str]


class Due(TypedDict):
    kind: Literal["reboot", "console", "restart", "files", "tuning", "routes"]
    why: str
    fix: str


class HostStatus(TypedDict):
    state: Literal["reachable", "unreachable", "unreadable"]
    reason: str | None
    # The rest is empty unless the host is reachable.
    cards: list[CardStatus]
    instances: dict[str, InstanceStatus]
    governor: GovernorStatus | None
    gateway: GatewayStatus | None
    waiting: list[Due]


def empty_host(state: Literal["reachable", "unreachable", "unreadable"], reason: str | None) -> HostStatus:
    return HostStatus(state=state, reason=reason, cards=[], instances={}, governor=None, gateway=None, waiting=[])
