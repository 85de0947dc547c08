"""The state of the gateway, and of each replica as the gateway sees it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace

from .._core import paths, records
from .._core.files import read_text
from .._deployed.drain import LISTENING, has_socket
from .._gateway.addresses import resolve
from .._gateway.control import Seen, running, servers
from .._gateway.layout import ADDRESSES, CONFIG, REPLICAS, GatewayLayout
from .._gateway.pools import server_name
from .._gateway.replicas import Replica, by_instance
from .._gateway.retention import read_loaded
from .._gateway.service import service_of
from .._model.server import Endpoint
from .asking import Question, may_read
from .status_types import NEEDS_ROOT, NOT_SET_UP, Fault, GatewayStatus, ReplicaStatus

STANDARD = GatewayLayout(
    paths.GATEWAY_CONFIG, paths.GATEWAY_RUN, paths.GATEWAY_LOG, paths.GATEWAY_LOCK, "haproxy", paths.GATEWAY_UNIT
)


def read_gateway(layout: GatewayLayout, question: Question) -> GatewayStatus | None:
    if not os.access(layout.config, os.F_OK):
        return _without_files("missing", NOT_SET_UP) if question.gateway else None
    if not may_read(layout.config):
        return _without_files(None, NEEDS_ROOT)
    if not (endpoint := _listener(read_text(layout.config / CONFIG) or "")):
        return _without_files("damaged", f"{layout.config / CONFIG} is damaged or missing")

    fault: Fault | None = None
    reason, seen = None, None
    if process := running(layout, question.patience):
        endpoint, seen = replace(endpoint, port=process.port), servers(layout, question.patience)
    elif layout.socket.exists() and has_socket(endpoint.port, LISTENING):
        fault, reason = "frozen", f"its port is open, and HAProxy did not answer in {question.patience:g} s"
    else:
        fault, reason = "stopped", "HAProxy is not running"
    addresses = records.GATEWAY_ADDRESSES.read(layout.config / ADDRESSES) or {}
    loaded = read_loaded(layout)
    # With the addresses that the gateway last found, which are part of HAProxy's names for them.
    replicas, __ = resolve(loaded or [], addresses, lambda *__: [])
    return GatewayStatus(
        state="down" if fault else "serving",
        fault=fault,
        reason=reason,
        endpoint=question.url(endpoint),
        log=service_of(layout).log_hint(),
        replicas=[_replica(replica, seen) for replica in by_instance(replicas)],
        unknown={} if loaded is not None else {"replicas": f"{layout.config / REPLICAS} is damaged or missing"},
    )


def _without_files(fault: Fault | None, reason: str) -> GatewayStatus:
    unknown = dict.fromkeys(("endpoint", "replicas") if fault else ("state", "endpoint", "replicas"), reason)
    return GatewayStatus(
        state="down" if fault else None,
        fault=fault,
        reason=reason,
        endpoint=None,
        log=None,
        replicas=[],
        unknown=unknown,
    )


def _listener(config: str) -> Endpoint | None:
    """No record has the gateway's address, and the inventory may be ahead of the host."""
    match = re.search(r"^ *bind ([0-9a-f.:]+):(\d+)(?: v4v6)?( ssl)?", config, re.MULTILINE)
    return Endpoint(match[1], int(match[2]), 0, bool(match[3])) if match else None


def _replica(replica: Replica, seen: Mapping[str, Seen] | None) -> ReplicaStatus:
    reason: str | None
    if seen is None:
        state, reason = None, "the gateway cannot be asked"
    elif found := seen.get(server_name(replica)):
        state, reason = found.state, found.reason if found.state == "down" else None
    else:
        state, reason = "down", "its name does not resolve on the gateway's host"
    return ReplicaStatus(
        host=replica.host,
        instance=replica.name,
        models=replica.models,
        address=replica.address,
        port=replica.port,
        state=state,
        reason=reason,
        own_state=None,
    )
