"""Tell a gateway whether to send new work, in the words of HAProxy's agent check."""

from __future__ import annotations

import contextlib
import os
import select

from ansible_collections.gpufleet.lab.plugins.module_utils._core import records
from ansible_collections.gpufleet.lab.plugins.module_utils._core.network import listen
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Launch

from .unit import Unit

# HAProxy keeps a remark only after a word on health.
PAUSED = b"up drain #paused\n"


def status(unit: Unit) -> bytes:
    head = records.RPC_STATE.read(unit.layout.rpc_file(unit.name)) or {}
    if (head.get("state"), head.get("cause")) == ("waiting", "paused"):
        return PAUSED
    return b"drain\n" if head.get("cause") or unit.reason_to_drain() else b"ready\n"


def answer_while_paused(unit: Unit, launch: Launch) -> None:
    with listen(launch.host, launch.status_port) as listener:
        listener.settimeout(1)
        while unit.is_paused(launch.cards):
            with contextlib.suppress(OSError), listener.accept()[0] as gateway:
                gateway.send(PAUSED)


def answer_in_child(unit: Unit, launch: Launch) -> None:
    """Fork a child that answers for as long as this process, soon llama-server, lives."""
    listener = listen(launch.host, launch.status_port)
    ended, alive = os.pipe()
    if os.fork():
        os.set_inheritable(alive, True)
        return
    os.close(alive)
    listener.setblocking(False)
    while ended not in select.select([listener.fileno(), ended], [], [])[0]:
        with contextlib.suppress(OSError), listener.accept()[0] as gateway:
            gateway.send(status(unit))
            unit.layout.polled_file(unit.name).touch()
    os._exit(0)
