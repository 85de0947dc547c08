"""The models, their pools and their replicas, as a Lua table for the gateway's scripts. No I/O."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from .._llama.options import Task
from .._model.port_report import digest_of
from .backends import direct_backend, relay_backend
from .pools import Pool, connection_limit, context_variable, server_id, server_name, sleep_variable
from .replicas import Replica
from .settings import GatewaySettings

_KINDS = {Task.GENERATE.value: "chat", Task.EMBED.value: "embedding", Task.RERANK.value: "rerank"}


def catalog(pools: Sequence[Pool], settings: GatewaySettings) -> str:
    replicas = {server_name(replica): replica for pool in pools for replica in pool.replicas}
    tables: dict[str, Mapping[str, object]] = {
        "models": {name: _model(name, pool) for pool in pools for name in (*pool.models, *pool.unlisted)},
        "pools": {pool.name: _pool(pool, settings) for pool in pools},
        "replicas": {name: _replica(replica, pools) for name, replica in replicas.items()},
    }
    values = {
        "default": settings.default_model or "",
        "queue_timeout": settings.queue_timeout,
        "connections": connection_limit(pools, settings),
        "names": sorted(model for pool in pools for model in pool.models),
    }
    lines = [f"  {key} = {_lua(value)}," for key, value in values.items()]
    for key, table in tables.items():
        lines += [f"  {key} = {{", *(f"    [{_lua(name)}] = {_lua(table[name])}," for name in sorted(table)), "  },"]
    return "\n".join(["-- Managed by Ansible (gpufleet.lab.llama_gateway).", "return {", *lines, "}\n"])


def _kind(pool: Pool) -> str | None:
    return next((_KINDS[replica.task] for replica in pool.replicas if replica.task), None)


def _model(name: str, pool: Pool) -> dict[str, object]:
    kind = _kind(pool)
    return {
        "name": name,
        "json": json.dumps(name),
        "quoted": quote(name, safe=""),
        "digest": digest_of(name, name in pool.unlisted),
        "pool": pool.name,
        "entry": json.dumps({"id": name, "object": "model", "created": 0, "owned_by": "gpufleet", "kind": kind}),
    }


def _pool(pool: Pool, settings: GatewaySettings) -> dict[str, object]:
    return {
        "digests": [digest_of(name, not pool.models) for name in pool.models or pool.unlisted],
        "about": json.dumps({"names": pool.models, "kind": _kind(pool) or "chat"}),
        "is_shelved": pool.is_shelved,
        "queue_limit": pool.queue_limit(settings),
        "places": [_place(pool, replica) for replica in pool.replicas],
    }


def _place(pool: Pool, replica: Replica) -> dict[str, object]:
    return {
        "name": server_name(replica),
        "id": server_id(replica),
        "backend": pool.name,
        "server": pool.member(replica),
        "relay": pool.relayed and relay_backend(replica),
        "direct": direct_backend(replica),
        "context": context_variable(replica),
        "sleeps": sleep_variable(replica),
        "about": json.dumps({"host": replica.host, "instance": replica.name}),
        "shelved": replica.shelved or False,
        "planned_slots": replica.slots,
    }


def _replica(replica: Replica, pools: Sequence[Pool]) -> dict[str, object]:
    """Describe where its status port is, and which backends check its health."""
    name = server_name(replica)
    theirs = [pool for pool in pools if name in map(server_name, pool.replicas)]
    backends = dict.fromkeys(relay_backend(replica) if pool.relayed else pool.name for pool in theirs)
    return {
        "address": f"{replica.address}:{replica.status_port}",
        "port": replica.port,
        "checked": [{"backend": backend, "server": name} for backend in backends],
    }


def _lua(value: object) -> str:
    """Write a value. Lua reads \\", \\\\ and UTF-8 as JSON does, and names hold no control characters."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key} = {_lua(item)}' for key, item in value.items())}}}"
    return f"{{{', '.join(map(_lua, value))}}}" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)
