"""The workers of this host: what is stored of each, and how one gets its card back from its head."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypedDict

from .._core import records
from .._core.files import fingerprint
from .._core.process import account
from .._deployed.drain import NOTICE_SECONDS, mark, unmark
from .._deployed.layout import WORKERS
from .._model.server import START_SECONDS

# A head that has lost a worker asks for it again within this time.
_RETURN_SECONDS = 30


class WorkerVariant(TypedDict):
    """One way to start the program. A worker keeps those that its head runs with, and can roll back to."""

    argv: Sequence[str]
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Worker:
    head: str
    instance: str
    label: str
    address: str  # to listen on
    port: int
    identity: str
    authority: str  # of the head's host
    signer: str  # a fingerprint of this host's own authority
    unit: str  # a fingerprint of its text
    # The worker reads these anew whenever its head starts, so a change of them cuts nothing off.
    cache_bytes: int
    variants: Mapping[str, WorkerVariant]
    cards: Sequence[str]  # one UUID, or none for the CPU
    allows_local_users: bool = False

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Worker | None:
        """Return the worker that a record describes, or None if it is damaged."""
        try:
            worker = cls(**record["worker"])
            is_whole = (record["stamp"], record["cards"]) == (worker.stamp, worker.cards)
        except (LookupError, TypeError):
            return None
        return worker if is_whole and isinstance(worker.variants, dict) else None

    @property
    def stamp(self) -> str:
        return fingerprint([self.address, self.port, self.identity, self.authority, self.signer, self.unit])

    @property
    def subject(self) -> str:
        return f"the worker of {self.label} for {self.instance} on {self.head}"

    def record(self) -> dict[str, object]:
        # The governor reads the outer keys of every record in this folder.
        return {"cards": self.cards, "files": [], "host": "127.0.0.1", "stamp": self.stamp, "worker": asdict(self)}

    def store(self, name: str) -> None:
        records.WORKER.write(WORKERS.config_file(name), self.record(), 0o640, account(WORKERS.user).pw_gid)


def read_worker(name: str) -> Worker | None:
    return Worker.from_record(records.WORKER.read(WORKERS.config_file(name)) or {})


def read_workers() -> dict[str, Worker]:
    return {name: worker for name in WORKERS.names() if (worker := read_worker(name))}


def on_cards(uuids: Collection[str]) -> list[str]:
    return [name for name, worker in read_workers().items() if set(worker.cards) & set(uuids)]


def in_use(names: Collection[str]) -> list[str]:
    return [name for name in names if (state := WORKERS.supervised(name)) and state.pid]


def await_release(names: Collection[str], patience: float) -> list[str]:
    """Wait for the heads of marked or paused workers to drain and let go. Return a warning for each that is cut off."""
    deadline = time.monotonic() + NOTICE_SECONDS + patience + 5
    while (busy := in_use(names)) and time.monotonic() < deadline:
        time.sleep(0.25)
    for name in busy:
        if (state := WORKERS.supervised(name)) and state.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(state.pid, signal.SIGKILL)
    return [
        f"'{worker.instance}' on {worker.head} still had clients after {patience:.0f} s, and they were cut off. "
        "Raise llama_server_drain_timeout."
        for name, worker in read_workers().items()
        if name in busy
    ]


def release(names: Collection[str], patience: float, absence: float) -> list[str]:
    """Drain these workers' heads, and keep them away for `absence` seconds after that. Return warnings."""
    mark(WORKERS, names, NOTICE_SECONDS + patience + absence)
    return await_release(names, patience)


def await_heads(names: Collection[str]) -> list[str]:
    """Wait until these workers serve again. Return the instances that do not, which may wait for another worker."""
    began = time.monotonic()
    while True:
        states = {name: state.state if (state := WORKERS.supervised(name)) else "free" for name in names}
        late = [name for name, state in states.items() if state != "serving"]
        if not late or time.monotonic() > began + (START_SECONDS if "loading" in states.values() else _RETURN_SECONDS):
            time.sleep(NOTICE_SECONDS * bool(names))
            return sorted({f"{one.instance} on {one.head}" for name, one in read_workers().items() if name in late})
        time.sleep(0.5)


@contextlib.contextmanager
def released(names: Collection[str], patience: float, absence: float) -> Iterator[list[str]]:
    try:
        yield release(names, patience, absence)
    finally:
        unmark(WORKERS, names)
