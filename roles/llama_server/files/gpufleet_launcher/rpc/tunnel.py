"""HAProxy, at either end of a TLS tunnel in which each side must show a certificate from the other's host."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .system import StallDetector, child

# One port carries both. TLS tells them apart.
CONTROL, DATA = "gpufleet-control", "gpufleet-rpc"
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# For a path that loses only large packets, and so lets the head's questions through.
_UNACKNOWLEDGED = "tcp-ut 120s"
# No idle timeout: llama.cpp never reconnects. Keepalives hold a NAT's entry, and clear away a peer that has vanished.
_COMMON = """\
global
    nbthread 1
    maxconn 128
    tune.bufsize 262144
    ssl-default-bind-options ssl-min-ver TLSv1.3
    ssl-default-server-options ssl-min-ver TLSv1.3
defaults
    mode tcp
    timeout connect 5s
    option tcpka
    clitcpka-idle 30s
    clitcpka-intvl 10s
    srvtcpka-idle 30s
    srvtcpka-intvl 10s
"""


@dataclass(frozen=True)
class Peer:
    address: str  # an IP address
    port: int
    authority: Path


class TunnelError(Exception):
    pass


def head_config(identity: str, entries: Sequence[tuple[socket.socket, Peer]]) -> str:
    return "".join(
        f"listen to-{entry.fileno()}\n    bind sockpair@{entry.fileno()}\n"
        f"    server worker {peer.address}:{peer.port} ssl verify required ca-file '{peer.authority}'"
        f" crt '{identity}' alpn {DATA} {_UNACKNOWLEDGED}\n"
        for entry, peer in entries
    )


def worker_config(identity: str, listener: socket.socket, authority: Path, control: Path, data_port: int) -> str:
    return f"""\
frontend head
    bind fd@{listener.fileno()} ssl crt '{identity}' ca-file '{authority}' verify required \
alpn {CONTROL},{DATA} {_UNACKNOWLEDGED}
    # A stranger's unfinished handshakes must not take all connections.
    stick-table type ipv6 size 1k expire 1m store conn_cur
    tcp-request connection track-sc0 src
    tcp-request connection reject if {{ sc0_conn_cur gt 32 }}
    use_backend data if {{ ssl_fc_alpn -m str {DATA} }}
    default_backend control
backend data
    server worker 127.0.0.1:{data_port}
backend control
    server worker 'unix@{control}'
"""


@contextlib.contextmanager
def opened(config: str, sockets: Sequence[socket.socket], runtime: Path) -> Iterator[Callable[[], None]]:
    """Run HAProxy on these sockets. Yield a check, which raises TunnelError once HAProxy has ended or is frozen."""
    (file := runtime / "tunnel.cfg").write_text(_COMMON + config)
    # Its log is shown only at a fault, since it always warns of the missing timeouts.
    with (runtime / "tunnel.log").open("w+") as log:
        argv = [shutil.which("haproxy", path=_PATH) or "haproxy", "-db", "-f", os.fspath(file)]
        with child(argv, {}, log, sockets) as haproxy:
            progress = StallDetector(haproxy.pid)

            def check() -> None:
                if haproxy.poll() is not None:
                    log.seek(0)
                    alerts = [line.partition(": ")[2].strip() for line in log if "[ALERT]" in line]
                    raise TunnelError(f"the tunnel's HAProxy has ended. {' '.join(alerts[:2])}".strip())
                if progress.is_stuck():
                    raise TunnelError("the tunnel's HAProxy is frozen")

            yield check
