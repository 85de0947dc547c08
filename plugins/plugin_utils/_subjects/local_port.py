"""Find the port of an instance on the controller, without root's right to read its record."""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Collection, Sequence

from ...module_utils._core.errors import FleetError
from ...module_utils._core.network import is_taken
from ...module_utils._core.process import account, has_account
from ...module_utils._deployed.drain import listening_sockets
from ...module_utils._deployed.layout import STANDARD
from ...module_utils._instances.endpoints import place_of, read_offer
from ...module_utils._model.port_report import digest_of

# Far apart, since further instances tend to be given the next port up.
_CHOICES = range(8080, 10000, 100)
_LOOPBACK = "127.0.0.1"


def port_for(
    name: str, choices: Sequence[int] = _CHOICES, user: str = STANDARD.user, promised: Collection[object] = ()
) -> int:
    beside = {port: read_offer(name, {"port": port}).endpoint.status_port for port in choices}
    ours = _listening_ports(user)
    reports = {port: _ask(status_port) for port, status_port in beside.items() if status_port in ours}
    named = [port for port, text in reports.items() if f"\nmodel {digest_of(name, is_entry=True)} " in text]
    # The launcher of an earlier release lists no models.
    nameless = [port for port, text in reports.items() if "\nmodel " not in text]
    if kept := named or nameless:
        return kept[0]
    for port, status_port in beside.items():
        if not ({port, status_port} & {*promised} or is_taken(_LOOPBACK, port) or is_taken(_LOOPBACK, status_port)):
            return port
    raise FleetError(f"{place_of(name)}.port: every port that free_port may choose is taken. Give a number.")


def _listening_ports(user: str) -> set[int]:
    """Return the ports of this user's programs. No other program is connected to."""
    if not has_account(user):
        return set()
    uid = account(user).pw_uid
    return {one.port for one in listening_sockets() if one.uid == uid}


def _ask(status_port: int) -> str:
    with contextlib.suppress(OSError), socket.create_connection((_LOOPBACK, status_port), 3) as connection:
        return connection.makefile(errors="replace").read(1 << 20)
    return ""
