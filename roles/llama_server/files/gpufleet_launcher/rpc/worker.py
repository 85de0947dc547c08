"""Lend one card to one head. ggml-rpc-server runs only while that head asks for it, so a lost head frees the card."""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._core.network import listen
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Supervised

from ..unit import Unit
from . import tunnel
from .isolation import isolate
from .link import HeadQuestion
from .system import StateFile, free_port
from .weights import WeightCache
from .worker_run import WorkerRun

# Longer than a head waits for any one of its other workers.
_SILENCE_SECONDS = 20
_NOT_ISOLATED = (
    "gets no network namespace, so every user of its host could run code in it. If you trust them all, set "
    "llama_server_worker_allow_local_users: true for that host"
)
_WHY = {"hot": "is too hot", "leaving": "is needed by a run on its host", "paused": "is paused"}


@dataclass
class WorkerService:
    """A worker's process. It reads its record anew for each head, so that a run need not restart it."""

    unit: Unit
    home: Path

    def __post_init__(self) -> None:
        self._file, self._heard = StateFile(self.unit.layout.rpc_file(self.unit.name)), dict[socket.socket, float]()
        self._run: tuple[socket.socket, WorkerRun] | None = None
        worker = self.unit.worker()
        self._cards = worker.cards
        # Opened first, since it is the only way from the host's network to the worker's.
        self._entry = listen(worker.address, worker.port)
        self._is_isolated, self._data_port = isolate(), free_port()

    def run(self) -> NoReturn:
        (control := self.unit.runtime / "control").unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(os.fspath(control))
            listener.listen()
            try:
                while True:
                    self._serve(listener, control)
            except tunnel.TunnelError as error:
                sys.exit(f"Worker: {error}")
            finally:
                self._release()

    def _serve(self, listener: socket.socket, control: Path) -> None:
        """Answer heads until the certificate has been renewed, and none would be cut off."""
        settings, authority = self.unit.worker(), self.unit.runtime / "head.crt"
        authority.write_text(settings.authority)
        loaded = (identity := Path(settings.identity)).read_bytes()
        config = tunnel.worker_config(str(identity), self._entry, authority, control, self._data_port)
        with tunnel.opened(config, [self._entry], self.unit.runtime) as check:
            self._release()
            while self._run or identity.read_bytes() == loaded:
                check()
                for ready in select.select([listener, *self._heard], [], [], 1)[0]:
                    if ready is listener:
                        self._heard[listener.accept()[0]] = time.monotonic()
                    else:
                        self._reply(ready)
                for silent in [one for one, at in self._heard.items() if time.monotonic() > at + _SILENCE_SECONDS]:
                    self._drop(silent)

    def _reply(self, connection: socket.socket) -> None:
        try:
            connection.settimeout(2)
            with connection.makefile() as questions:
                question = json.loads(questions.readline(4096))
            state, why = self._answer(connection, question)
            connection.sendall(json.dumps({"state": state, "why": why}).encode() + b"\n")
            self._heard[connection] = time.monotonic()
        except (OSError, ValueError, LookupError, TypeError, FleetError):
            self._drop(connection)

    def _answer(self, connection: socket.socket, question: HeadQuestion) -> tuple[str, str]:
        head = question["head"]
        if question["worker"] != self.unit.name:
            return "lost", "has been removed, and another has its port"
        obstacle = "paused" if self.unit.is_paused(self._cards) else self.unit.reason_to_drain()
        if not self._run or self._run[0] is not connection:
            settings = self.unit.worker()
            if not (self._is_isolated or settings.allows_local_users):
                return "lost", _NOT_ISOLATED
            if not (wanted := settings.variants.get(question["variant"])) or not Path(wanted["argv"][0]).exists():
                return "lost", "does not have the build that goes with this one"
            if obstacle or head == "waiting":
                return (obstacle, _WHY[obstacle]) if obstacle else ("free", "is free")
            # An earlier holder is this same head, from before a crash of its host.
            self._release()
            try:
                cache = WeightCache(self.home, settings.cache_bytes, question["model"])
                self._run = connection, WorkerRun(wanted, self._data_port, self.home, cache)
            except OSError as error:
                return "lost", f"cannot start: {error}"
        state, why = self._run[1].look(head)
        self._file.write(f"Worker: its head is {head}.", Supervised(head, self._run[1].process.pid, None, "", 0))
        if state == "lost":
            print(f"Worker: it {why}.", flush=True)
        return (obstacle, _WHY[obstacle]) if obstacle and state != "lost" else (state, why)

    def _drop(self, connection: socket.socket) -> None:
        del self._heard[connection]
        with contextlib.closing(connection):
            if self._run and self._run[0] is connection:
                self._release()

    def _release(self) -> None:
        if self._run:
            self._run[1].end()
        self._run = None
        self._file.write("Worker: no head uses it.", Supervised("free", None, None, "", 0))
