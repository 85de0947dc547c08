"""What runs on a host, as docs/ansible.md describes it. Each `unknown` says why a value beside it is None."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._llama.failures import Failure

State = Literal["serving", "idle", "loading", "draining", "hot", "paused", "down"]
# Why a service is down. `unguarded` is an instance that may not run while the governor does not.
Fault = Literal["missing", "damaged", "stopped", "frozen", "unguarded", "worker"]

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


class RemoteCardStatus(TypedDict):
    host: str
    card: str
    worker: str  # its key in that host's workers


class ChosenSettings(TypedDict):
    model: str | None  # its name on the shelf
    layer: str  # tuned or derived
    options: dict[str, str]
    why: str


class InstanceStatus(TypedDict):
    state: State | None
    fault: Fault | None
    reason: str | None  # for any state but serving, and for a shelved model that has failed
    last_failure: Failure | None  # why it last died with its present settings, also if it runs again
    garbage: list[str]  # the models whose last test answer was one token over and over
    models: list[str] | None
    on_demand: bool  # it is a shelf
    loaded: list[str] | None  # the models that are in memory now
    shelf: dict[str, str]  # each model of a running shelf: loaded, loading, unloaded, failed, frozen or missing
    settings: list[ChosenSettings]  # those that the inventory does not have
    cards: list[str] | None  # UUIDs
    remote_cards: list[RemoteCardStatus]
    busy_slots: int | None
    slots: int | None
    tokens_per_second: float | None
    tokens_per_joule: float | None
    build: str | None
    endpoint: str | None
    log: str | None  # the command that shows it
    unknown: dict[str, str]


class WorkerStatus(TypedDict):
    state: State | None
    fault: Fault | None
    reason: str | None
    head: str | None  # the host of its instance. This and the next three are None if its record cannot be read
    instance: str | None
    card: str | None
    port: int | None
    log: str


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
    kind: Literal["reboot", "console", "restart", "files", "tuning", "routes", "certificate", "gateway_certificate"]
    why: str
    fix: str


class HostStatus(TypedDict):
    state: Literal["reachable", "unreachable", "unreadable"]
    reason: str | None
    # The rest is empty unless the host is reachable.
    cards: list[CardStatus]
    instances: dict[str, InstanceStatus]
    workers: dict[str, WorkerStatus]
    governor: GovernorStatus | None
    gateway: GatewayStatus | None
    waiting: list[Due]


def empty_host(state: Literal["reachable", "unreachable", "unreadable"], reason: str | None) -> HostStatus:
    return HostStatus(
        state=state, reason=reason, cards=[], instances={}, workers={}, governor=None, gateway=None, waiting=[]
    )
