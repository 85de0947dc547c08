"""Lend one card to one head. ggml-rpc-server runs only while that head asks for it, so a lost head frees the card."""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, TypedDict

from . import tunnel
from .isolation import isolate
from .lease import Lease, Variant
from .link import Question
from .system import StateFile, free_port
from .weights import WeightCache

# Longer than a head waits for any one of its other workers.
_SILENCE_SECONDS = 20
_NOT_ISOLATED = (
    "gets no network namespace, so every user of its host could run code in it. If you trust them all, set "
    "llama_server_worker_allow_local_users: true for that host"
)
_WHY = {"hot": "is too hot", "leaving": "is needed by a run on its host", "paused": "is paused"}


class Settings(TypedDict):
    address: str  # to listen on
    port: int
    identity: str
    authority: str  # of the head's host
    cache_bytes: int
    allows_local_users: bool
    variants: Mapping[str, Variant]


@dataclass
class Worker:
    name: str
    read_settings: Callable[[], Settings]  # anew for each lease, so that a run need not restart this process
    obstacle: Callable[[], str | None]  # hot, leaving or paused
    runtime: Path
    home: Path

    def __post_init__(self) -> None:
        self._file, self._heard = StateFile(self.runtime), dict[socket.socket, float]()
        self._lease: tuple[socket.socket, Lease] | None = None
        address, port = (settings := self.read_settings())["address"], settings["port"]
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        # Opened first, since it is the only way from the host's network to the worker's.
        self._entry = socket.create_server((address, port), family=family, dualstack_ipv6=address == "::")
        self._is_isolated, self._data_port = isolate(), free_port()

    def run(self) -> NoReturn:
        (control := self.runtime / "control").unlink(missing_ok=True)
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
        """Until the certificate has been renewed, and no head would be cut off."""
        settings, authority = self.read_settings(), self.runtime / "head.crt"
        authority.write_text(settings["authority"])
        loaded = (identity := Path(settings["identity"])).read_bytes()
        config = tunnel.worker_config(str(identity), self._entry, authority, control, self._data_port)
        with tunnel.opened(config, [self._entry], self.runtime) as check:
            self._release()
            while self._lease or identity.read_bytes() == loaded:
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
        except (OSError, ValueError, LookupError, TypeError):
            self._drop(connection)

    def _answer(self, connection: socket.socket, question: Question) -> tuple[str, str]:
        head = question["head"]
        if question["worker"] != self.name:
            return "lost", "has been removed, and another has its port"
        obstacle = self.obstacle()
        if not self._lease or self._lease[0] is not connection:
            settings = self.read_settings()
            if not (self._is_isolated or settings.get("allows_local_users")):
                return "lost", _NOT_ISOLATED
            if not (wanted := settings["variants"].get(question["variant"])) or not Path(wanted["argv"][0]).exists():
                return "lost", "does not have the build that goes with this one"
            if obstacle or head == "waiting":
                return (obstacle, _WHY[obstacle]) if obstacle else ("free", "is free")
            # An earlier holder is this same head, from before a crash of its host.
            self._release()
            try:
                cache = WeightCache(self.home, settings["cache_bytes"], question["model"])
                self._lease = connection, Lease(wanted, self._data_port, self.home, cache)
            except OSError as error:
                return "lost", f"cannot start: {error}"
        state, why = self._lease[1].look(head)
        self._file.write(f"Worker: its head is {head}.", state=head, pid=self._lease[1].process.pid)
        if state == "lost":
            print(f"Worker: it {why}.", flush=True)
        return (obstacle, _WHY[obstacle]) if obstacle and state != "lost" else (state, why)

    def _drop(self, connection: socket.socket) -> None:
        del self._heard[connection]
        with contextlib.closing(connection):
            if self._lease and self._lease[0] is connection:
                self._release()

    def _release(self) -> None:
        if self._lease:
            self._lease[1].end()
        self._lease = None
        self._file.write("Worker: no head uses it.", state="free", pid=None)
