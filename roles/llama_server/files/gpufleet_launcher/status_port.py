"""Tell a gateway which models this port serves now, and whether to send them new work."""

from __future__ import annotations

import contextlib
import os
import select
import threading
import time

from ansible_collections.gpufleet.lab.plugins.module_utils._core import records
from ansible_collections.gpufleet.lab.plugins.module_utils._core.network import listen
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed import conversations
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.drain import is_marked
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import start_time
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.measurements import read_measurements
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed
from ansible_collections.gpufleet.lab.plugins.module_utils._model.port_report import (
    DRAIN,
    PAUSED,
    READY,
    PortReport,
    ServedModel,
)
from ansible_collections.gpufleet.lab.plugins.module_utils._model.server import label_of

from .shelf import ShelfKeeper
from .unit import Unit


def status(unit: Unit, stored: Deployed, process: str, keeper: ShelfKeeper | None = None) -> PortReport:
    head = records.RPC_STATE.read(unit.layout.rpc_file(unit.name)) or {}
    end, cause = unit.pause_end(stored.launch.cards), head.get("cause")
    word = DRAIN if cause or unit.reason_to_drain() else READY
    if end or (head.get("state"), cause) == ("waiting", "paused"):
        word = PAUSED
    return PortReport(
        word, process, _models(unit, stored, keeper), end, cause in ("lost", "failed"), stored.launch.port
    )


def _models(unit: Unit, stored: Deployed, keeper: ShelfKeeper | None) -> list[ServedModel]:
    measured, served = read_measurements(unit.layout, unit.name, stored), []
    for key, model in stored.members.items():
        state = "loaded"
        if keeper:
            state = "leaving" if is_marked(unit.layout, label_of(unit.name, key)) else keeper.state_of(key)
        context, speed = (measured[key]["context"], measured[key]["speed"]) if key in measured else (None, None)
        served.append(ServedModel(model.settings.names, state, model.settings.slots, context, speed, key or unit.name))
    return served


def _expire_conversations(unit: Unit, stored: Deployed) -> None:
    while stored.conversation_bytes:
        time.sleep(3600)
        conversations.sweep(unit.cache / conversations.FOLDER, stored.conversation_bytes)


def answer_while_paused(unit: Unit, stored: Deployed) -> None:
    launch = stored.launch
    threading.Thread(target=_expire_conversations, args=(unit, stored), daemon=True).start()
    with listen(launch.host, launch.status_port) as listener:
        listener.settimeout(1)
        while end := unit.pause_end(launch.cards):
            with contextlib.suppress(OSError), listener.accept()[0] as gateway:
                report = PortReport(PAUSED, "none", _models(unit, stored, None), end, port=launch.port)
                gateway.sendall(report.text().encode())


def answer_in_child(unit: Unit, stored: Deployed) -> None:
    """Fork a child that answers, and keeps any shelf, for as long as this process, soon llama-server, lives."""
    listener, server = listen(stored.launch.host, stored.launch.status_port), os.getpid()
    process = f"{server}-{start_time(server)}"
    ended, alive = os.pipe()
    if os.fork():
        os.set_inheritable(alive, True)
        return
    os.close(alive)
    if keeper := ShelfKeeper(unit, stored, server) if stored.router else None:
        keeper.start()
    threading.Thread(target=_expire_conversations, args=(unit, stored), daemon=True).start()
    listener.setblocking(False)
    while ended not in select.select([listener.fileno(), ended], [], [])[0]:
        with contextlib.suppress(OSError), listener.accept()[0] as gateway:
            gateway.settimeout(1)
            gateway.sendall(status(unit, keeper.stored if keeper else stored, process, keeper).text().encode())
            unit.layout.polled_file(unit.name).touch()
    os._exit(0)
