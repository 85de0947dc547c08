"""Keep the host's other users from ggml-rpc-server, which runs the code of whoever connects to it."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.drain import ESTABLISHED

from .system import own_sockets

_NEW_NETWORK, _NEW_USERS = 0x40000000, 0x10000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_CAPABILITIES_VERSION = 0x20080522


def _enter_own_network() -> None:
    libc, user, group = ctypes.CDLL(None, use_errno=True), os.geteuid(), os.getegid()
    # systemd grants the capability for this. Elsewhere a user namespace brings it, where the kernel allows one.
    if libc.unshare(_NEW_NETWORK):
        if libc.unshare(_NEW_USERS | _NEW_NETWORK):
            raise OSError(ctypes.get_errno(), "unshare")
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def isolate() -> bool:
    """Move this process to a network with nothing but its own loopback, and say whether that was possible.

    Sockets that it has opened stay in the host's network. It has no capabilities afterwards.
    """
    # A child tries first, since there is no way back from a namespace that cannot be set up.
    if not (child := os.fork()):
        try:
            _enter_own_network()
            os._exit(0)
        finally:
            os._exit(1)
    if is_possible := os.waitpid(child, 0)[1] == 0:
        _enter_own_network()
    if ctypes.CDLL(None).capset(struct.pack("Ii", _CAPABILITIES_VERSION, 0), bytes(24)):
        sys.exit("Worker: its capabilities cannot be given up.")
    return is_possible


class Entrance(contextlib.ExitStack):
    """A port on loopback that passes only this user's connections on to HAProxy.

    llama-server needs the host's network for its clients, and so cannot have a namespace as a worker does.
    """

    def __init__(self) -> None:
        super().__init__()
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._listener.setblocking(False)
        self._ours, self.haproxy_end = map(self.enter_context, socket.socketpair())
        self.port: int = self._listener.getsockname()[1]

    def fileno(self) -> int:
        return self._listener.fileno()

    def admit(self) -> None:
        """Take one waiting connection, and hand it over or close it."""
        with contextlib.suppress(OSError), self._listener.accept()[0] as caller:
            ends = tuple(map(_as_in_proc, (caller.getpeername(), caller.getsockname())))
            # The kernel can skip a row while the table changes.
            if any(ends in own_sockets(ESTABLISHED) for __ in range(3)):
                caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                socket.send_fds(self._ours, [bytes(2)], [caller.fileno()])


def _as_in_proc(place: tuple[str, int]) -> str:
    return f"{int.from_bytes(socket.inet_aton(place[0]), sys.byteorder):08X}:{place[1]:04X}"
