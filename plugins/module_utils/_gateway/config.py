"""HAProxy's configuration, in words that 2.4 and later all know. No I/O."""

from __future__ import annotations

from collections.abc import Sequence

from .backends import backend_sections
from .frontend import frontend_section, waiting_section
from .layout import GatewayLayout
from .plan import Plan
from .pools import Pool, connection_limit, pools_of
from .settings import GatewaySettings
from .syntax import error_reply, quote

_HEADER_ROOM = 128 << 10
# A server that is short of CPU answers late. One that is dead refuses at once.
_CHECK_TIMEOUT = "15s"
_LOADED = ("routing.lua", "failures.lua", "overview.lua")
_ERRORS = {
    400: ("bad_request", "The request is not valid HTTP."),
    408: ("request_timeout", "The request did not arrive in time."),
    500: ("gateway_error", "The gateway failed. See its log."),
    502: ("replica_failed", "The replica broke off without an answer. Try again."),
    503: ("no_replica", "No replica of this model could take the request in time. Try again later."),
    504: ("replica_timeout", "The replica was silent for longer than llama_gateway_reply_timeout."),
}


def render(plan: Plan, layout: GatewayLayout) -> str:
    pools = pools_of(plan.replicas)
    sections = [
        _global(plan.settings, pools, layout),
        _defaults(plan.settings),
        frontend_section(plan, pools, layout),
        waiting_section(pools, layout),
        *backend_sections(plan.settings, pools, layout),
    ]
    texts = ["\n    ".join(section) for section in sections]
    return "\n\n".join(["# Managed by Ansible (gpufleet.lab.llama_gateway).", *texts]) + "\n"


def _global(settings: GatewaySettings, pools: Sequence[Pool], layout: GatewayLayout) -> list[str]:
    return [
        "global",
        f"user {layout.user}",
        f"group {layout.user}",
        "log stdout format short daemon",
        f"stats socket {quote(str(layout.socket))} mode 600 level admin expose-fd listeners",
        f"server-state-file {quote(str(layout.state))}",
        # Each thread would keep body-sized buffers of its own, and one is ample for a few hundred streams.
        "nbthread 1",
        # A request counts again for a relay, and each time that it comes to the waiting room.
        f"maxconn {3 * connection_limit(pools, settings) + 64}",
        # That is the worst case, so a container with fewer file descriptors need not refuse to start.
        "no strict-limits",
        "localpeer gateway",
        # The default of 4 s is too little for a slow host to read megabytes of tiny values.
        "tune.lua.session-timeout 60s",
        f"lua-prepend-path {quote(f'{layout.config}/?.lua')}",
        *(f"lua-load {quote(str(layout.config / name))}" for name in _LOADED),
        # The whole body must be in one buffer, since `model` may be its last key.
        f"tune.bufsize {(settings.max_body_mib << 20) + _HEADER_ROOM}",
        "tune.maxrewrite 4096",
        # Ask every replica at once after a start, where the default staggers the first checks.
        "max-spread-checks 10ms",
        "ssl-default-bind-options ssl-min-ver TLSv1.2",
    ]


def _defaults(settings: GatewaySettings) -> list[str]:
    return [
        "defaults",
        "mode http",
        "log global",
        "option dontlognull",
        # One request a connection. An idle one could be closed under its client, by a reload or by llama-server.
        "option httpclose",
        "option http-no-delay",
        # A client that leaves frees its place in the queue, or its slot.
        "option abortonclose",
        "timeout connect 3s",
        "timeout http-request 10s",
        "timeout client 5m",
        f"timeout queue {settings.queue_timeout}s",
        f"timeout server {settings.reply_timeout}s",
        f"timeout check {_CHECK_TIMEOUT}",
        # The peer's kernel answers these however busy its server is, so silence means that the host is gone.
        "option tcpka",
        *(f"{side}tcpka-{setting}" for side in ("srv", "cli") for setting in ("idle 5s", "intvl 3s", "cnt 5")),
        *(f"http-error {error_reply(status, *error)}" for status, error in _ERRORS.items()),
    ]
