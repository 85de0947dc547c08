"""Run llama-server for as long as all its workers are well, and start it again once they are back.

llama-server itself notices nothing: with a dead worker it reports good health, and with a frozen one it waits for ever.
"""

from __future__ import annotations

import contextlib
import select
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import NoReturn

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.drain import ESTABLISHED, NOTICE_SECONDS
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Supervised
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed

from ..unit import Unit
from . import tunnel
from .isolation import Entrance
from .link import ControlLink, WorkerAnswer
from .system import StateFile, child, ending, has_socket

_POLL_SECONDS = 0.5
_WORKER_START_SECONDS = 120
# The longest wait before the next load: after a lost worker, and after a load that failed by itself.
_BACKOFF_SECONDS = {"lost": 20, "failed": 300}
_STEADY_SECONDS = 300
# With each of these, a worker still computes and asks for no new requests. The last two also want their card back.
_DRAINS, _RELEASES = ("hot", "leaving", "paused"), ("leaving", "paused")


class Interrupted(Exception):
    def __init__(self, answer: WorkerAnswer) -> None:
        super().__init__(answer.why)
        self.answer = answer


def _admit_for(seconds: float, entrances: Sequence[Entrance]) -> None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        for entrance in select.select(entrances, [], [], left)[0]:
            entrance.admit()


@dataclass
class Head:
    unit: Unit
    stored: Deployed
    argv: Sequence[str]
    environment: Mapping[str, str]
    links: Sequence[ControlLink]

    def __post_init__(self) -> None:
        self._file, self._faults = StateFile(self.unit.layout.rpc_file(self.unit.name)), 0

    def run(self) -> NoReturn:
        backoff, last = 1.0, WorkerAnswer("starting", "it is asking its workers")
        while True:
            self._await_workers(last)
            began = time.monotonic()
            try:
                self._serve()
            except Interrupted as interruption:
                last = interruption.answer
            except tunnel.TunnelError as error:
                last = WorkerAnswer("lost", str(error))
            for link in self.links:
                link.close()
            self._faults += last.state in _BACKOFF_SECONDS
            self._tell("waiting", last)
            # A fault that comes with every load must not have the weights sent without a break.
            backoff = 1 if time.monotonic() > began + _STEADY_SECONDS else 2 * backoff
            backoff = min(backoff, _BACKOFF_SECONDS.get(last.state, 0.5))
            time.sleep(backoff)

    def _tell(self, state: str, cause: WorkerAnswer | None = None, pid: int | None = None) -> None:
        told = Supervised(state, pid, cause.state if cause else None, cause.why if cause else "", self._faults)
        self._file.write(f"Head: {state}{f', since {cause.why}' if cause else ''}.", told)

    def _await_workers(self, last: WorkerAnswer) -> None:
        while True:
            self._tell("waiting", last)
            answers = (link.ask("waiting") for link in self.links)
            if not (obstacle := next((answer for answer in answers if answer.state != "free"), None)):
                return
            last = obstacle
            time.sleep(1)

    def _ask_all(self, head: str) -> list[WorkerAnswer]:
        answers = []
        for link in self.links:
            if (answer := link.ask(head)).state == "lost":
                raise Interrupted(answer)
            answers.append(answer)
        return answers

    def _start_workers(self) -> None:
        deadline = time.monotonic() + _WORKER_START_SECONDS
        self._tell("loading")
        while late := [answer for answer in self._ask_all("loading") if answer.state != "ready"]:
            if late[0].state in _DRAINS:
                raise Interrupted(late[0])
            if time.monotonic() > deadline:
                raise Interrupted(WorkerAnswer("lost", f"{late[0].why} after {_WORKER_START_SECONDS} s"))
            time.sleep(0.1)

    def _open_tunnel(self, entrances: Sequence[Entrance]) -> contextlib.AbstractContextManager[Callable[[], None]]:
        ends, peers = [entrance.haproxy_end for entrance in entrances], []
        for index, link in enumerate(self.links):
            (authority := self.unit.runtime / f"worker-{index}.crt").write_text(link.worker.authority)
            peers.append(tunnel.Peer(link.address, link.worker.port, authority))
        return tunnel.opened(tunnel.head_config(self.stored.identity, list(zip(ends, peers))), ends, self.unit.runtime)

    def _serve(self) -> NoReturn:
        self._start_workers()
        program, *flags = self.argv
        with contextlib.ExitStack() as stack:
            entrances = [stack.enter_context(Entrance()) for __ in self.links]
            check = stack.enter_context(self._open_tunnel(entrances))
            workers = ",".join(f"127.0.0.1:{entrance.port}" for entrance in entrances)
            # --rpc has to come before --device, which names what it finds.
            server = stack.enter_context(child([program, "--rpc", workers, *flags], self.environment))
            state, in_rotation_at = "loading", 0.0
            while server.poll() is None:
                check()
                drains = [answer for answer in self._ask_all(state) if answer.state in _DRAINS]
                if state == "loading" and self._has_loaded():
                    state = "serving"
                cause = min(drains, key=lambda answer: answer.state not in _RELEASES, default=None)
                self._tell("draining" if cause else state, cause, server.pid)
                if not cause:
                    in_rotation_at = time.monotonic()
                elif cause.state in _RELEASES and (state == "loading" or self._is_idle(in_rotation_at)):
                    raise Interrupted(cause)
                _admit_for(_POLL_SECONDS, entrances)
            # A worker's end or the tunnel's is the likelier cause, and the better message.
            time.sleep(_POLL_SECONDS)
            check()
            self._ask_all(state)
        # Not left to systemd, which gives up: a lender may be short of memory only for a while.
        raise Interrupted(
            WorkerAnswer("failed" if state == "loading" else "lost", f"llama-server {ending(server.returncode)}")
        )

    def _has_loaded(self) -> bool:
        # While it loads, every path gives 503, with or without a key.
        return self.stored.client.request("/health", None, 2)[0] not in (0, HTTPStatus.SERVICE_UNAVAILABLE)

    def _is_idle(self, in_rotation_at: float) -> bool:
        return time.monotonic() > in_rotation_at + NOTICE_SECONDS and not has_socket(
            self.stored.launch.port, ESTABLISHED
        )
