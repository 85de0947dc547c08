"""Ask the running HAProxy what it runs, and what it makes of each replica."""

from __future__ import annotations

import csv
import re
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass

from .._core.files import read_text
from .layout import CERTIFICATE, CONFIG, GatewayLayout

# Let's Encrypt's clients renew at 30 days, so by now the owner's file is the newer one.
_WARNING_DAYS = 21
OTHER_MODEL = "its port serves another model"
RENEWAL = "Renew the file that llama_gateway_tls_certificate names, if that is still due, and run `make up`."


@dataclass(frozen=True)
class RunningGateway:
    stamp: str
    port: int


@dataclass(frozen=True)
class Seen:
    state: str  # ready, draining, paused or down
    reason: str
    checked: bool
    hears_drains: bool


def ask(layout: GatewayLayout, command: str, seconds: float = 10) -> str:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(seconds)
            connection.connect(str(layout.socket))
            connection.sendall(f"{command}\n".encode())
            with connection.makefile(errors="replace") as answer:
                return answer.read()
    except OSError:
        return ""


def stamped(config: str, running: RunningGateway) -> str:
    """The process repeats this, which tells a configuration that runs from one that was only written."""
    return f"{config}\nglobal\n    description {running.stamp} {running.port}\n"


def unstamped(config: str) -> str:
    return config.partition("\nglobal\n    description ")[0]


def last_configured(layout: GatewayLayout) -> RunningGateway | None:
    match = re.search(r"(?m)^    description (\w+) (\d+)$", read_text(layout.config / CONFIG) or "")
    return RunningGateway(match[1], int(match[2])) if match else None


def running(layout: GatewayLayout, seconds: float = 10) -> RunningGateway | None:
    match = re.search(r"^description: (\w+) (\d+)$", ask(layout, "show info", seconds), re.MULTILINE)
    return RunningGateway(match[1], int(match[2])) if match else None


def certificate_warning(layout: GatewayLayout, seconds: float = 10) -> str | None:
    """Warn if the certificate that HAProxy has loaded has ended, or ends soon."""
    found = re.search(r"(?m)^notAfter: (.+ GMT)$", ask(layout, f"show ssl cert {layout.config / CERTIFICATE}", seconds))
    if not found or (left := ssl.cert_time_to_seconds(found[1]) - time.time()) > _WARNING_DAYS * 86400:
        return None
    return f"The gateway's copy of its certificate {'ends' if left > 0 else 'has ended'} on {found[1]}."


def servers(layout: GatewayLayout, seconds: float = 10) -> dict[str, Seen]:
    """Join each replica's health checks with what its status port last said."""
    said = dict(re.findall(r"(?m)^(\S+) (\w+)$", ask(layout, "show replicas", seconds)))
    rows = csv.DictReader(ask(layout, "show stat -1 4 -1", seconds).splitlines())
    return {
        row["svname"]: _seen(row, said.get(row["svname"]))
        for row in rows
        # Any other leads to one of HAProxy's own sockets, or is the way to the metrics.
        if row.get("check_status") and row["svname"] != "self" and not _is_direct(row)
    }


def _is_direct(row: dict[str, str]) -> bool:
    return bool(re.fullmatch(f"direct[:-]{re.escape(row['svname'])}", row["# pxname"]))


def _seen(row: dict[str, str], word: str | None) -> Seen:
    state = {"UP": "ready", "DRAIN": "draining"}.get(row["status"].split()[0], "down")
    # The code is 0 while a check runs, and in a verdict that was saved before a reload.
    code = row["check_code"].lstrip("0")
    reason = f"{row['check_desc']} {code}".strip()
    if word == "other":
        state, reason = "down", OTHER_MODEL
    elif word == "paused" or (word == "draining" and state == "ready"):
        state = word
    # "UP 2/3" is on its way down, and one that is down but passes, on its way up.
    turning = "/" in row["status"] or (row["status"].startswith("DOWN") and "L7OK" in row["check_status"])
    is_from_this_process = bool(code or row["last_chk"] or row["check_duration"].lstrip("0"))
    lacks_code = "L7STS" in row["check_status"] and not code
    is_checked = is_from_this_process and not (turning or lacks_code or word == "unasked")
    return Seen(state, reason, is_checked, hears_drains=word != "silent")


def wait_for(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
