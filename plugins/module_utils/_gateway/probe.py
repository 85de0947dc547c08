"""Ask an instance on another host what it serves, as the gateway itself would reach it."""

from __future__ import annotations

import contextlib
import http.client
import json
import ssl
from collections.abc import Mapping

from .._core.network import own_connection
from .addresses import resolve
from .backends import REPLICA_HOST
from .replicas import Replica
from .retention import Keyed
from .settings import GatewaySettings

_SECONDS = 5


def serves_now(settings: GatewaySettings, addresses: Mapping[str, str], routes: Keyed) -> bool | None:
    """Say whether an instance takes its key and has all its names. None if its host cannot be reached."""
    ((replica,), __), key = resolve([routes[0][0]], addresses), routes[0][1]
    if not replica.address:
        return None
    try:
        # The list of models may need no key.
        if _get(settings, replica, key, "/props")[0] != 200:
            return False
        models = json.loads(_get(settings, replica, key, "/v1/models")[1])["data"]
        names = {name for model in models for name in (model["id"], *model.get("aliases", ()))}
    except (ConnectionError, ssl.SSLError, http.client.HTTPException, ValueError, LookupError, TypeError):
        return False
    except OSError:
        return None
    return all(name in names for one, __ in routes for name in one.models)


def _get(settings: GatewaySettings, replica: Replica, key: str | None, path: str) -> tuple[int, bytes]:
    connection = own_connection(replica.address, replica.port, replica.tls, _SECONDS)
    if replica.tls and settings.replica_ca:
        context = ssl.create_default_context(cafile=settings.replica_ca)
        context.check_hostname = False
        connection = http.client.HTTPSConnection(replica.address, replica.port, timeout=_SECONDS, context=context)
    with contextlib.closing(connection):
        headers = {"Host": REPLICA_HOST, **({"Authorization": f"Bearer {key}"} if key else {})}
        connection.request("GET", f"{replica.prefix}{path}", headers=headers)
        response = connection.getresponse()
        return response.status, response.read(16 << 20)
