"""From an instance's stored configuration to its head, or from a worker's to the worker."""

from __future__ import annotations

import contextlib
import hashlib
import http.client
import json
import os
import signal
import ssl
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from .head import Head
from .link import Link
from .worker import Worker

Config = Mapping[str, Any]
# A worker that has just been started, or a host whose clock is a moment behind.
_ASK_SECONDS = 10


def _end_cleanly() -> None:
    """So that the card is free by the time that this process is gone."""

    def leave(*__: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        sys.exit(0)

    signal.signal(signal.SIGTERM, leave)


def _links(config: Config) -> list[Link]:
    files = [(file, Path(file).exists() and Path(file).stat().st_mtime_ns) for file in config["files"]]
    model = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]
    return [Link(worker, config["remote"]["identity"], model) for worker in config["remote"]["workers"]]


def _is_ready(config: Config) -> bool:
    host = str(config["host"])
    place = ({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), config["port"])
    connection = http.client.HTTPConnection(*place, timeout=2)
    if config["settings"]["tls"]:
        connection = http.client.HTTPSConnection(*place, timeout=2, context=ssl._create_unverified_context())
    with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
        # While it loads, every path gives 503, with or without a key.
        connection.request("GET", f"{config['settings']['prefix']}/health")
        return connection.getresponse().status != http.HTTPStatus.SERVICE_UNAVAILABLE
    return False


def run_head(config: Config, argv: Sequence[str], environment: Mapping[str, str], runtime: Path) -> NoReturn:
    _end_cleanly()
    identity = config["remote"]["identity"]
    Head(argv, environment, config["port"], _links(config), identity, runtime, lambda: _is_ready(config)).run()


def run_worker(file: Path, obstacle: Callable[[], str | None], runtime: Path) -> NoReturn:
    _end_cleanly()
    home = Path(os.environ["CACHE_DIRECTORY"])
    Worker(file.stem, lambda: json.loads(file.read_text())["worker"], obstacle, runtime, home).run()


def ask_workers(config: Config) -> None:
    """Print each one's answer. It takes no worker, and so disturbs no head that uses one."""
    for link in _links(config):
        deadline = time.monotonic() + _ASK_SECONDS
        while (answer := link.ask("waiting")).state == "lost" and time.monotonic() < deadline:
            time.sleep(1)
        print(json.dumps(vars(answer)))
