"""Read the gateway's own variables. No I/O."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._core.errors import FleetError, all_errors
from .._core.inputs import (
    as_absolute_path,
    as_bool,
    as_int,
    as_line,
    as_list,
    as_listen_address,
    as_origins,
    as_timeout,
    is_mistaken_key,
    whole_number,
)

# Stands for `auto`, until the gateway's host has chosen.
ANY_PORT = 0


@dataclass(frozen=True)
class GatewaySettings:
    host: str
    port: int
    allow_unauthenticated: bool
    max_body_mib: int
    max_connections: int | None  # None derives it from the slots
    max_queue: int | None  # likewise
    queue_timeout: int
    reply_timeout: int
    tls_certificate: str | None
    tls_key: str | None
    replica_ca: str | None
    default_model: str | None
    cors_origins: list[str]
    enabled: bool  # false where a play of the owner's runs the role


def read_settings(given: Mapping[str, object]) -> GatewaySettings:
    """Read the role's variables, which `given` holds less their prefix."""
    readers: dict[str, Callable[[object, str], object]] = {
        "enabled": as_bool,
        "host": as_listen_address,
        "port": _as_port,
        "allow_unauthenticated": as_bool,
        "max_body_mib": partial(as_int, low=1, high=128),
        "queue_timeout": as_timeout,
        "reply_timeout": as_timeout,
        "cors_origins": as_origins,
    }
    optional: dict[str, Callable[[object, str], object]] = {
        **dict.fromkeys(("max_connections", "max_queue"), partial(as_int, low=1, high=4096)),
        **dict.fromkeys(("tls_certificate", "tls_key", "replica_ca"), as_absolute_path),
        "default_model": as_line,
    }
    values: dict[str, Any] = dict.fromkeys(optional)
    with all_errors() as check:
        for name, read in {**readers, **optional}.items():
            with check():
                if name in readers or given[name] is not None:
                    values[name] = read(given[name], f"llama_gateway_{name}")
        if given["tls_key"] is not None and given["tls_certificate"] is None:
            raise FleetError(
                "llama_gateway_tls_key is set without llama_gateway_tls_certificate. Set both, or neither."
            )
    return GatewaySettings(**values)


def _as_port(value: object, where: str) -> int:
    if str(value).strip().lower() == "auto":
        return ANY_PORT
    if (number := whole_number(value)) is None or not 1 <= number <= 65535:
        raise FleetError(f"{where} must be a whole number from 1 to 65535, or auto, not '{value}'.")
    return number


def key_digests(value: object) -> list[str]:
    """The clients' keys as SHA-256 digests, which are all that the gateway's host gets. Errors leave the key out."""
    if isinstance(value, str) and "," in value:
        raise FleetError("llama_gateway_api_keys is one text with a comma in it. Write the keys as a list.")
    digests = set()
    # An empty text is most often a lookup that found nothing, so it must not pass for an empty list.
    for index, key in enumerate([value] if isinstance(value, str) else as_list(value), 1):
        if not isinstance(key, str) or not re.fullmatch(r"[!-~]{1,512}", key.strip()):
            raise FleetError(
                f"llama_gateway_api_keys: key {index} must be quoted text of 1 to 512 ASCII characters, with no space."
            )
        if is_mistaken_key(key):
            raise FleetError(
                f"llama_gateway_api_keys: key {index} is a list or a word like null that was read as text. In an INI "
                """file, write llama_gateway_api_keys='["KEY"]'. For no key, remove the variable."""
            )
        digests.add(hashlib.sha256(key.strip().encode()).hexdigest().upper())
    return sorted(digests)
