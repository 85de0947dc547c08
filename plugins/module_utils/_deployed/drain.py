"""Take instances out of a gateway's rotation and let their requests finish. SIGTERM alone cuts replies off.

Everything happens on the instance's own host, so it works whether or not the gateway is in the play. The launcher's
status port reads the marks that are made here.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from .._core import records
from .._core.files import read_text
from .children import read_children
from .layout import Layout
from .record import Deployed

# A gateway has acted on a new answer of the status port after this long.
NOTICE_SECONDS = 3
_WATCHED_SECONDS = 15
ESTABLISHED, LISTENING = "01", "0A"


class ListeningSocket(NamedTuple):
    port: int
    uid: int
    inode: int


def listening_sockets(tables: Path = Path("/proc/net")) -> list[ListeningSocket]:
    rows = (line.split() for name in ("tcp", "tcp6") for line in (read_text(tables / name) or "").splitlines())
    return [
        ListeningSocket(int(row[1].rpartition(":")[2], 16), int(row[7]), int(row[9]))
        for row in rows
        if row[3] == LISTENING
    ]


def sockets(table: str, port: int, state: str) -> int:
    """Count the lines of /proc/net/tcp that have this local port and state."""
    rows = (line.split() for line in table.splitlines())
    return sum(len(row) > 3 and row[1].endswith(f":{port:04X}") and row[3] == state for row in rows)


def has_socket(port: int, state: str) -> bool:
    return any(sockets(read_text(Path("/proc/net", name)) or "", port, state) for name in ("tcp", "tcp6"))


def free_port(first: int, taken: Collection[int] = ()) -> int:
    """Return a port that is free, as its status port is. Open WebUI, for one, often has 8080."""
    pairs = ((port, port + 10000) for port in range(first, 50000))
    return next(pair[0] for pair in pairs if not any(port in taken or has_socket(port, LISTENING) for port in pair))


def is_watched(layout: Layout, name: str) -> bool:
    try:
        return time.time() - layout.polled_file(name.partition("@")[0]).lstat().st_mtime < _WATCHED_SECONDS
    except OSError:
        return False


def mark(layout: Layout, names: Collection[str], seconds: float) -> None:
    """Have these instances take no new work. A mark expires, so a run that dies leaves none out for good."""
    for name in names:
        layout.drain_mark(name).parent.mkdir(parents=True, exist_ok=True)
        records.DRAIN_MARK.write(layout.drain_mark(name), {"until": time.monotonic() + seconds})


def is_marked(layout: Layout, name: str) -> bool:
    until = (records.DRAIN_MARK.read(layout.drain_mark(name)) or {}).get("until")
    return isinstance(until, (int, float)) and time.monotonic() < until


def unmark(layout: Layout, names: Collection[str]) -> None:
    for file in (file for name in names for file in layout.drain_marks(name)):
        file.unlink(missing_ok=True)


def drain(layout: Layout, names: Collection[str], patience: float, absence: float) -> list[str]:
    """Let requests finish, and keep new ones away for `absence` seconds. Warn of each that stayed busy.

    A name is that of an instance, or INSTANCE@MODEL for one model on a shelf.
    """
    mark(layout, names, NOTICE_SECONDS + patience + absence)
    if any(is_watched(layout, name) for name in names):
        time.sleep(NOTICE_SECONDS)
    deadline, stored = time.monotonic() + patience, layout.read_all()
    busy = []
    for name in names:
        instance, __, key = name.partition("@")
        while _has_clients(layout, instance, stored.get(instance), key):
            if time.monotonic() > deadline:
                busy.append(name)
                break
            if instance not in stored or stored[instance].client.is_hung():
                break
            time.sleep(0.25)
    return [
        f"'{name}' still had clients after {patience:.0f} s, and they were cut off. Raise llama_server_drain_timeout."
        for name in busy
    ]


def _has_clients(layout: Layout, name: str, stored: Deployed | None, key: str) -> bool:
    """Go by the sockets. llama-server's gauges miss an upload and the last chunk, and it ends idle connections."""
    if not (process := layout.running(name)):
        return False
    if not (key and stored):
        return has_socket(process.port, ESTABLISHED)
    child = (read_children(stored) or {}).get(key)
    return bool(child and (child.state == "loading" or (child.is_running and has_socket(child.port, ESTABLISHED))))


@contextlib.contextmanager
def drained(layout: Layout, names: Collection[str], patience: float, absence: float) -> Iterator[list[str]]:
    """Drain instances for a block. It ends only once the gateway has them back, so that the next replica can go."""
    watched = any(is_watched(layout, name) for name in names)
    try:
        yield drain(layout, names, patience, absence)
    finally:
        unmark(layout, names)
        # Asked again, since no gateway polls an instance while it is down.
        time.sleep(NOTICE_SECONDS * (watched or any(is_watched(layout, name) for name in names)))


def await_return(layout: Layout, names: Collection[str], seconds: float) -> list[str]:
    """Wait for instances that someone else has started, as at boot. Return those that did not come back."""
    deadline, stored = time.monotonic() + seconds, layout.read_all()
    while missing := [name for name in names if name in stored and not stored[name].client.is_ready()]:
        if time.monotonic() > deadline:
            return missing
        time.sleep(1)
    time.sleep(NOTICE_SECONDS * bool(names))
    return []
