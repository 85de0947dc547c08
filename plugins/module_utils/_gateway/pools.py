"""The replicas grouped by the models that they serve, and the limits that follow from their slots. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._core.files import fingerprint
from .replicas import Replica
from .settings import GatewaySettings
from .syntax import identifier

_QUEUE_PER_SLOT, _SHORTEST_QUEUE, _LONGEST_QUEUE = 8, 64, 512
# For uploads, refusals, /health and the metrics.
_SPARE_CONNECTIONS = 256


@dataclass(frozen=True)
class Pool:
    """The names that the very same replicas answer to."""

    models: list[str]
    replicas: list[Replica]
    unlisted: list[str] = field(default_factory=list)  # the replicas' own names, where they have an alias

    @property
    def name(self) -> str:
        """Return its backend's name. Prometheus leaves out those with a colon."""
        return identifier(self.models[0]) if self.models else f"entry:{identifier(self.unlisted[0])}"

    @property
    def slots(self) -> int:
        return sum(replica.slots for replica in self.replicas)

    @property
    def relayed(self) -> bool:
        """HAProxy edits a request before it picks a server. Replicas that need different edits each get a relay.

        So does a shelf, which is then checked once for all its models.
        """
        return self.is_shelved or len({(replica.key, replica.prefix) for replica in self.replicas}) > 1

    @property
    def is_shelved(self) -> bool:
        return any(replica.shelved for replica in self.replicas)

    def member(self, replica: Replica) -> str:
        """The replica's name in this pool's backend."""
        # Under the replica's own name, the relay's saved address would be given to it once relays are not needed.
        return f"via-{server_name(replica)}" if self.relayed else server_name(replica)

    def queue_limit(self, settings: GatewaySettings) -> int:
        return settings.max_queue or min(max(_QUEUE_PER_SLOT * self.slots, _SHORTEST_QUEUE), _LONGEST_QUEUE)


def pools_of(replicas: Sequence[Replica]) -> list[Pool]:
    listed, own = dict[str, list[Replica]](), dict[str, list[Replica]]()
    for replica in replicas:
        for model in replica.models:
            listed.setdefault(model, []).append(replica)
        own.setdefault(replica.own_name, []).append(replica)
    # An entry's name stands for a model only where no alias has it, and all entries of that name are one model.
    unlisted = {
        name: members
        for name, members in own.items()
        if name not in listed and all(one.models == members[0].models for one in members)
    }
    pools: dict[object, Pool] = {}
    for name, members in [*sorted(listed.items()), *sorted(unlisted.items())]:
        reachable = [replica for replica in members if replica.address]
        pool = pools.setdefault(tuple((server_name(one), one.shelved) for one in reachable), Pool([], reachable))
        (pool.models if name in listed else pool.unlisted).append(name)
    return list(pools.values())


def server_name(replica: Replica) -> str:
    # A saved state would override a changed address or port, so these are part of the name.
    return identifier(f"{replica.name}.{replica.host}", replica.address, replica.port, replica.status_port, replica.tls)


def server_id(replica: Replica) -> int:
    """Conversations remember their replica by this, so it must not change when others come and go."""
    return int(fingerprint(server_name(replica))[:7], 16) + 1


def context_variable(replica: Replica) -> str:
    return f"proc.context_{server_id(replica)}"


def sleep_variable(replica: Replica) -> str:
    return f"proc.sleeps_{server_id(replica)}"


def full_load(pools: Sequence[Pool], settings: GatewaySettings) -> int:
    """The number of requests with which every slot and every queue is full."""
    return sum(pool.slots + pool.queue_limit(settings) for pool in pools if pool.models)


def connection_limit(pools: Sequence[Pool], settings: GatewaySettings) -> int:
    return settings.max_connections or full_load(pools, settings) + _SPARE_CONNECTIONS
