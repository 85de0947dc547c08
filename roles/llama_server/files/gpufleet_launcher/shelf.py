"""Look after a shelf beside its router: take up changed models, unload idle ones, and end frozen ones."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Collection
from pathlib import Path
from urllib.parse import quote

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._core.files import read_text, write_atomically
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.children import Child, read_children
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.drain import (
    ESTABLISHED,
    NOTICE_SECONDS,
    has_socket,
    is_watched,
)
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed, Router

from .unit import Unit

# A gateway avoids a model after the first of these, and its process is killed after the second.
_SILENCE_SECONDS, _KILL_SECONDS = 10, 45
_LONGEST_IDLE_CHECK = 30
_LOAD_SECONDS = 3600


def write_presets(unit: Unit, router: Router) -> Path:
    write_atomically(file := unit.runtime / "models.ini", router.presets, 0o600)
    return file


class ShelfKeeper:
    def __init__(self, unit: Unit, stored: Deployed, router_pid: int) -> None:
        self.unit, self.stored, self.router_pid = unit, stored, router_pid
        self.children: dict[str, Child] = {}
        self._to_load = set(self.router.load_at_start)
        self._leaving: set[str] = set()
        self._record_date = 0
        # By each process's port, which tells one load from the next.
        self._silent_since: dict[int, float] = {}
        self._idle: dict[int, tuple[object, float]] = {}
        self._idle_checked: dict[int, float] = {}

    @property
    def router(self) -> Router:
        assert self.stored.router
        return self.stored.router

    def start(self) -> None:
        # Each may wait for a process that does not answer, and must not hold up the others.
        for duty in (self._list, self._follow_record, self._load, self._unload_idle, self._end_frozen):
            threading.Thread(target=_repeat, args=(duty,), daemon=True).start()

    def state_of(self, key: str) -> str:
        if not (child := self.children.get(key)):
            return "unloaded"
        if child.is_running and child.port in self._silent_since:
            return "frozen"
        return "leaving" if key in self._leaving else child.state

    def _list(self) -> None:
        self.children = read_children(self.stored) or self.children

    def _follow_record(self) -> None:
        """Reload the presets when the record changes in its models alone. A run has drained those by then."""
        if not self.children or (date := self.unit.record_file.stat().st_ctime_ns) == self._record_date:
            return
        old, new = self.stored, self.unit.deployed()
        if new.router and new.stamp != old.stamp and old.can_reload_to(new):
            changed = old.models_that_differ(new)
            print(f"Reloading the shelf, for {', '.join(changed) or 'its times to unload'}.", flush=True)
            # The router itself would miss a new alias, and a new file at the same path.
            self._unload(changed)
            if not self._reload(new.router):
                self._reload(self.router)
                raise FleetError("The router refuses the new models.")
            self.stored = new
            self.unit.note_server(new, self.router_pid)
        self._record_date = date

    def _reload(self, router: Router) -> bool:
        write_presets(self.unit, router)
        # Twice, since the router skips an alias that another model has yet to give up.
        return all(self.stored.client.request("/models?reload=1", None, 120)[0] == 200 for __ in range(2))

    def _unload(self, keys: Collection[str]) -> None:
        for key in keys:
            self.stored.client.request("/models/unload", {"model": key}, 10)
        # The router kills a process that takes 10 s, or 18 if it saves conversations.
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            self._list()
            if not any(child.is_running for key, child in self.children.items() if key in keys):
                return
            time.sleep(0.1)

    def _load(self) -> None:
        """Load the models that are to be ready from the start, once their files are there."""
        for key in sorted(self._to_load & self.children.keys() & self.stored.shelved.keys()):
            if all(map(os.path.exists, self.stored.shelved[key].launch.files)):
                self._to_load.discard(key)
                self.stored.client.request(f"/props?model={quote(key)}", None, _LOAD_SECONDS)

    def _unload_idle(self) -> None:
        loaded = {key: child for key, child in self.children.items() if child.state == "loaded"}
        ports = {child.port for child in loaded.values()}
        self._idle = {port: seen for port, seen in self._idle.items() if port in ports}
        self._idle_checked = {port: when for port, when in self._idle_checked.items() if port in ports}
        due = {key: child for key, child in loaded.items() if self._has_been_idle(key, child)}
        self._leaving = set(due)
        try:
            # A gateway now holds new requests back, since the router would cut one that has just begun.
            time.sleep(NOTICE_SECONDS * bool(due and is_watched(self.unit.layout, self.unit.name)))
            for key, child in due.items():
                if child.client.last_work() == self._idle[child.port][0] and _is_unconnected(child):
                    print(f"Unloading name={key}, which has been idle.", flush=True)
                    self._unload([key])
        finally:
            self._leaving = set()

    def _has_been_idle(self, key: str, child: Child) -> bool:
        patience, now = self.router.idle_seconds.get(key), time.monotonic()
        # Not at every turn, since the model logs each such question.
        if not patience or now - self._idle_checked.get(child.port, 0) < min(patience / 10, _LONGEST_IDLE_CHECK):
            return False
        self._idle_checked[child.port] = now
        work = child.client.last_work()
        if work is None or child.port not in self._idle or self._idle[child.port][0] != work:
            self._idle[child.port] = work, now
        return now - self._idle[child.port][1] >= patience

    def _end_frozen(self) -> None:
        """Kill a process that has stopped answering. Its clients get an error, and the next request loads it anew."""
        running = {key: child for key, child in self.children.items() if child.is_running}
        ports = {child.port for child in running.values()}
        self._silent_since = {port: since for port, since in self._silent_since.items() if port in ports}
        for key, child in running.items():
            asked = time.monotonic()
            if not (child.is_frozen(_SILENCE_SECONDS) or self._is_stopped_while_loading(child)):
                self._silent_since.pop(child.port, None)
            elif time.monotonic() - self._silent_since.setdefault(child.port, asked) >= _KILL_SECONDS:
                print(f"Killing name={key}, which has not answered for {_KILL_SECONDS} s.", flush=True)
                with contextlib.suppress(ProcessLookupError):
                    if pid := child.pid(self.router_pid):
                        os.kill(pid, signal.SIGKILL)
        time.sleep(2)

    def _is_stopped_while_loading(self, child: Child) -> bool:
        pid = child.state == "loading" and child.pid(self.router_pid)
        return bool(pid) and "\nState:\tT" in (read_text(Path(f"/proc/{pid}/status")) or "")


def _is_unconnected(child: Child) -> bool:
    """Say whether no request is on its way to a slot. Our own last question takes a moment to close."""
    for __ in range(5):
        if not has_socket(child.port, ESTABLISHED):
            return True
        time.sleep(0.002)
    return False


def _repeat(duty: Callable[[], None]) -> None:
    while True:
        try:
            duty()
        # A full disk, or a record that is being replaced, must not end a duty for good.
        except Exception:
            traceback.print_exc()
            time.sleep(10)
        time.sleep(0.5)
