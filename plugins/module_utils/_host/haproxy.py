"""The host's HAProxy, which the gateway and the tunnel for remote cards each run for themselves."""

from __future__ import annotations

import re
import shutil

from .._core.errors import FleetError
from .._core.process import SYSTEM_PATH, run


def find_haproxy() -> str | None:
    return shutil.which("haproxy", path=SYSTEM_PATH)


def require_recent(haproxy: str, user: str) -> None:
    version = re.search(r"version (\d+)\.(\d+)", run([haproxy, "-v"], 60).output)
    if version and (int(version[1]), int(version[2])) < (2, 4):
        raise FleetError(f"{haproxy} is {version[0]}. {user} needs HAProxy 2.4 or newer: upgrade it.")
