"""The pools of replicas: balancing, affinity, queues, health, draining, and each replica's key and prefix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._core.files import fingerprint
from .layout import AUTHORITY, KEYS, GatewayLayout
from .pools import Pool, connection_limit, context_variable, server_id, server_name, sleep_variable
from .replicas import Replica
from .settings import GatewaySettings
from .syntax import error_reply, quote

# With cors-origins, llama-server refuses a request on loopback that has another Host, or none.
REPLICA_HOST = "localhost"
# Both out and back in take under 1.5 s, where the llama_server role allows 3.
_WATCH = "check inter 1s fastinter 250ms downinter 500ms rise 2 fall 3"
# Without this, a request would spend all its retries on a dead replica whenever the others are full.
_FIRST_REFUSAL = "observe layer4 error-limit 1 on-error mark-down"
# The name of the section that holds requests, and of the server that leads there from any other.
WAITING = "waiting"
_FROM_REPLICA = f"!{{ srv_name {WAITING} }}"


def backend_sections(settings: GatewaySettings, pools: Sequence[Pool], layout: GatewayLayout) -> Iterator[list[str]]:
    # At a reload, the old process hands the table to the new one as its peer.
    yield ["peers successor", private_bind("successor", layout), "server gateway"]
    yield ["backend conversations", "stick-table type string len 17 size 100k expire 24h store gpt0 peers successor"]
    yield _rename(layout)
    for pool in pools:
        yield _pool(pool, settings, connection_limit(pools, settings), layout)
    for replica in {server_name(replica): replica for pool in pools for replica in pool.replicas}.values():
        yield _direct(replica, settings, layout)
    relayed = {server_name(replica): replica for pool in pools if pool.relayed for replica in pool.replicas}
    yield from (_relay(replica, settings, layout) for replica in relayed.values())


def direct_backend(replica: Replica) -> str:
    return f"direct:{server_name(replica)}"


def relay_backend(replica: Replica) -> str:
    return f"relay:{server_name(replica)}"


def queue_is_full(limit: object) -> str:
    reply = error_reply(429, "queue_full", f"{limit} requests wait for this model already (llama_gateway_max_queue).")
    return f"http-request return {reply} hdr retry-after 5"


def _waiting_server(layout: GatewayLayout) -> str:
    return f"server {WAITING} {_socket(WAITING, layout)}"


def _rename(layout: GatewayLayout) -> list[str]:
    """Write the model's name into a request's body, and let the request come in again."""
    return [
        "backend rename",
        "http-request set-header x-gpufleet-renamed 1",
        "http-request set-header content-length %[var(txn.new_size)] if { req.hdr(content-length) -m found }",
        # Earlier versions have no Lua filters.
        ".if version_atleast(2.5)",
        "filter lua.rename",
        ".endif",
        _waiting_server(layout),
    ]


def _pool(pool: Pool, settings: GatewaySettings, connections: int, layout: GatewayLayout) -> list[str]:
    limit = pool.queue_limit(settings)
    lines = [
        f"backend {pool.name}",
        "balance leastconn",
        # Only a request that has not been sent is retried. For any other HAProxy would copy a whole buffer, however
        # small the request, and one that crashes its server would go on to crash the next.
        "retry-on conn-failure",
        "retries 5",
        "option redispatch 1",
        # It takes the queue when the last replica goes.
        f"{_waiting_server(layout)} backup maxconn {connections}",
        f"{queue_is_full(limit)} if METH_POST {{ queue({pool.name}) ge {limit} }} !{{ var(txn.has_waited) -m found }}",
    ]
    if pool.relayed:
        lines.append("load-server-state-from-file global")
    elif pool.replicas:
        lines += _treatment(pool.replicas[0], layout)
    for replica in pool.replicas:
        name = server_name(replica)
        relay = f"server {pool.member(replica)} {_socket(name, layout)} track {relay_backend(replica)}/{name}"
        server = relay if pool.relayed else _checked_server(replica, settings, layout)
        lines.append(f"{server} id {server_id(replica)} weight {replica.slots} maxconn {replica.slots}")
    lines += _affinity(pool) if len(pool.replicas) > 1 else []
    return [*lines, f"use-server {WAITING} if {{ var(txn.waits) -m found }}"]


def _affinity(pool: Pool) -> list[str]:
    """Send a request where balancing.lua has chosen, and note that. `stick on` would queue beside free slots."""
    lines = []
    for counter, key in enumerate(("txn.latest", "txn.opening")):
        known = f"{{ var({key}) -m found }}"
        lines.append(f"http-request track-sc{counter} var({key}) table conversations if {known}")
        lines.append(f"http-response sc-set-gpt0({counter}) srv_id if {{ status 200 }} {known} {_FROM_REPLICA}")
    for replica in pool.replicas:
        name = pool.member(replica)
        free = f"{{ srv_conn_free({pool.name}/{name}) gt 0 }}"
        lines.append(f"use-server {name} if {{ var(txn.replica) -m int {server_id(replica)} }} {free}")
    return lines


def _relay(replica: Replica, settings: GatewaySettings, layout: GatewayLayout) -> list[str]:
    return [
        f"listen {relay_backend(replica)}",
        private_bind(server_name(replica), layout),
        "no log",
        "retries 1",
        "option redispatch 1",
        f"http-request set-header x-gpufleet-relay {relay_backend(replica)}",
        *_treatment(replica, layout),
        _checked_server(replica, settings, layout),
        # A request whose replica refused the connection starts again from there.
        f"{_waiting_server(layout)} backup",
    ]


def _direct(replica: Replica, settings: GatewaySettings, layout: GatewayLayout) -> list[str]:
    """Read one replica's metrics and properties. This is apart from the pool, so that it takes no slot."""
    context = "res.body,json_query('\\$.default_generation_settings.n_ctx','int')"
    sleeps = "res.body,json_query('\\$.is_sleeping'),add(0)"
    start = [
        f"backend {direct_backend(replica)}",
        "no log",
        "retries 0",
        "timeout server 30s",
        "http-request set-path /metrics if { path_beg /metrics }",
    ]
    if replica.shelved:
        return [
            *start,
            # Otherwise a scrape would load the model.
            f"http-request set-pathq {replica.prefix}%[path]?autoload=false&model=%[var(txn.shelved)]",
            'http-response return status 200 content-type text/plain string "# Not loaded\\n" '
            "if { status 400 } !{ var(txn.model) -m found }",
            *_authorization(replica, layout),
            _server(replica, settings, layout),
        ]
    return [
        *start,
        "option httpchk",
        _ask("/props", replica, layout),
        # A test of the body makes HAProxy wait for it.
        "http-check expect string n_ctx",
        f'http-check set-var({context_variable(replica)}) "{context}"',
        # With sleep-idle-seconds. Asking for the properties does not wake it.
        f'http-check set-var({sleep_variable(replica)}) "{sleeps}"',
        f"http-request set-path {replica.prefix}%[path]",
        *_authorization(replica, layout),
        f"{_server(replica, settings, layout)} check inter 5s",
    ]


def private_bind(name: str, layout: GatewayLayout) -> str:
    return f"bind {_socket(name, layout)} user {layout.user} mode 600"


def _socket(name: str, layout: GatewayLayout) -> str:
    # A file, since any user could connect to an abstract socket, and so get past the key check.
    return quote(f"unix@{layout.run}/{fingerprint(name)[:8]}.sock")


def _bearer(replica: Replica, layout: GatewayLayout) -> str:
    return f"'Bearer %[str({replica.key}),map({layout.config / KEYS})]'"


def _authorization(replica: Replica, layout: GatewayLayout) -> list[str]:
    return [] if replica.key is None else [f"http-request set-header authorization {_bearer(replica, layout)}"]


def _ask(path: str, replica: Replica, layout: GatewayLayout) -> str:
    key = "" if replica.key is None else f" hdr authorization {_bearer(replica, layout)}"
    return f"http-check send meth GET uri {replica.prefix}{path} hdr host {REPLICA_HOST}{key}"


def _treatment(replica: Replica, layout: GatewayLayout) -> list[str]:
    unready = error_reply(503, "replica_not_ready", "The replica is loading, or its key has changed. Try again.")
    failed = f"{{ status 401 503 }} {_FROM_REPLICA}"
    return [
        "load-server-state-from-file global",
        "option httpchk",
        "http-check connect default",
        _ask("/health", replica, layout),
        "http-check expect status 200",
        # /health needs a key only under a prefix, and would pass a replica whose key has changed.
        "http-check connect default",
        _ask("/props", replica, layout),
        "http-check expect ! status 401",
        *([f"http-request set-path {replica.prefix}%[path]"] if replica.prefix else []),
        *_authorization(replica, layout),
        f"http-response lua.mark_down if {failed}",
        f"http-response return {unready} hdr retry-after 1 if {failed}",
    ]


def _server(replica: Replica, settings: GatewaySettings, layout: GatewayLayout) -> str:
    line = f"server {server_name(replica)} {replica.address}:{replica.port}"
    if replica.tls:
        authority = f"required ca-file {quote(str(layout.config / AUTHORITY))}"
        line += f" ssl verify {authority if settings.replica_ca else 'none'}"
    return line


def _checked_server(replica: Replica, settings: GatewaySettings, layout: GatewayLayout) -> str:
    # Keepalives pause while data is unacknowledged. tcp-ut covers a host that vanishes just then.
    return f"{_server(replica, settings, layout)} tcp-ut 20s {_FIRST_REFUSAL} {_WATCH}"
