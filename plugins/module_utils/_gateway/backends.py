"""The pools of replicas: balancing, health, draining, retries, and each replica's key and prefix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._core.files import fingerprint
from .layout import AUTHORITY, KEYS, Layout
from .replicas import Replica
from .settings import Settings
from .syntax import error_reply, identifier, quote

# Both out and back in take under 1.5 s, where the llama_server role allows 3.
_WATCH = "check inter 1s fastinter 250ms downinter 500ms rise 2 fall 3 agent-check agent-inter 500ms"
# Without this, a request would spend all its retries on a dead replica whenever the others are full.
_FIRST_REFUSAL = "observe layer4 error-limit 1 on-error mark-down"


@dataclass(frozen=True)
class Pool:
    """The names that the very same replicas answer to."""

    models: list[str]
    replicas: list[Replica]

    @property
    def name(self) -> str:
        return identifier(self.models[0])

    @property
    def relayed(self) -> bool:
        """HAProxy edits a request before it picks a server. Replicas that need different edits each get a relay."""
        return len({(replica.key, replica.prefix) for replica in self.replicas}) > 1


def pools_of(replicas: Sequence[Replica]) -> list[Pool]:
    pools: dict[tuple[str, ...], Pool] = {}
    for model in sorted({model for replica in replicas for model in replica.models}):
        members = [replica for replica in replicas if model in replica.models and replica.address]
        pools.setdefault(tuple(map(server_name, members)), Pool([], members)).models.append(model)
    return list(pools.values())


def server_name(replica: Replica) -> str:
    # A saved state would override a changed address or port, so these are part of the name.
    return identifier(f"{replica.name}.{replica.host}", replica.address, replica.port, replica.status_port, replica.tls)


def backend_sections(settings: Settings, pools: Sequence[Pool], layout: Layout) -> Iterator[list[str]]:
    for pool in pools:
        yield _pool(pool, settings, layout)
        yield _nudge(pool, layout)
    relayed = {server_name(replica): replica for pool in pools if pool.relayed for replica in pool.replicas}
    for name, replica in relayed.items():
        yield [
            f"listen {name}",
            *_private_door(name, layout),
            "retries 0",
            *_treatment(replica, layout),
            _server(replica, settings, layout),
        ]


def _pool(pool: Pool, settings: Settings, layout: Layout) -> list[str]:
    nobody = error_reply(503, "no_replica", "Every replica of this model is down, loading or draining.")
    lines = [
        f"backend {pool.name}",
        "balance leastconn",
        # 401 is a changed key, 502 a relay's empty response and 503 a load. A reply that has begun is not retried.
        "retry-on conn-failure empty-response 401 502 503",
        "retries 5",
        "option redispatch 1",
        # With no other replica to try, the request is spared the copy that a retry needs.
        "http-request disable-l7-retry if { nbsrv le 1 }",
        # HAProxy 3.0 fails a whole queue once no server is left, so this one always is. Nothing listens there.
        f"server nobody {_socket('nobody', layout)} backup",
        # -1 means no limit, which only `nobody` has.
        f"http-request return {nobody} hdr retry-after 5 if {{ be_conn_free lt 0 }}",
    ]
    if pool.replicas and not pool.relayed:
        lines += _treatment(pool.replicas[0], layout)
    for replica in pool.replicas:
        name = server_name(replica)
        # Under the replica's own name, the relay's saved address would be given to it once relays are not needed.
        relay = f"server via-{name} {_socket(name, layout)} track {name}/{name}"
        server = relay if pool.relayed else _server(replica, settings, layout)
        lines.append(f"{server} weight {replica.slots} maxconn {replica.slots}")
    return lines


def _nudge(pool: Pool, layout: Layout) -> list[str]:
    """HAProxy looks at a queue when a request ends, but not when a drain does.

    So while requests wait beside a free slot, this sends a GET /health through the pool, whose end sets them going.
    """
    name = f"nudge-{pool.name}"
    stuck = f"{{ queue({pool.name}) gt 0 }} {{ be_conn_free({pool.name}) gt 0 }}"
    return [
        f"listen {name}",
        *_private_door(name, layout),
        f"http-request return status 200 unless {stuck}",
        f"use_backend {pool.name}",
        "option httpchk GET /health",
        "http-check expect status 200-599",
        f"server self {_socket(name, layout)} check inter 500ms",
    ]


def _private_door(name: str, layout: Layout) -> list[str]:
    return [f"bind {_socket(name, layout)} user {layout.user} mode 600", "no log"]


def _socket(name: str, layout: Layout) -> str:
    # A file, since any user could connect to an abstract socket, and so get past the key check.
    return quote(f"unix@{layout.run}/{fingerprint(name)[:8]}.sock")


def _treatment(replica: Replica, layout: Layout) -> list[str]:
    bearer = f"'Bearer %[str({replica.key}),map({layout.config / KEYS})]'"
    keyed = replica.key is not None
    return [
        "load-server-state-from-file global",
        "option httpchk",
        "http-check connect default",
        f"http-check send meth GET uri {replica.prefix}/health",
        "http-check expect status 200",
        # /health needs no key, and would pass a replica whose key has changed.
        "http-check connect default",
        f"http-check send meth GET uri {replica.prefix}/props" + (f" hdr authorization {bearer}" if keyed else ""),
        "http-check expect ! status 401",
        *([f"http-request set-path {replica.prefix}%[path]"] if replica.prefix else []),
        *([f"http-request set-header authorization {bearer}"] if keyed else []),
    ]


def _server(replica: Replica, settings: Settings, layout: Layout) -> str:
    line = f"server {server_name(replica)} {replica.address}:{replica.port}"
    if replica.tls:
        authority = f"required ca-file {quote(str(layout.config / AUTHORITY))}"
        line += f" ssl verify {authority if settings.replica_ca else 'none'}"
    # Keepalives pause while data is unacknowledged. tcp-ut covers a host that vanishes just then.
    return f"{line} tcp-ut 20s {_FIRST_REFUSAL} {_WATCH} agent-port {replica.status_port}"
