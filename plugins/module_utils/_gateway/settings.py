"""Read the gateway's own variables. No I/O."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from .._core.errors import FleetError
from .._core.inputs import (
    as_absolute_path,
    as_bool,
    as_int,
    as_line,
    as_list,
    as_listen_address,
    as_words,
    is_mistaken_key,
)


@dataclass(frozen=True)
class Settings:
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


def read_settings(given: Mapping[str, object]) -> Settings:
    """`given` holds the role's variables, less their prefix."""

    def number(name: str, low: int, high: int) -> int:
        return as_int(given[name], f"llama_gateway_{name}", low, high)

    def limit(name: str) -> int | None:
        return None if given[name] is None else number(name, 1, 4096)

    def path(name: str) -> str | None:
        return None if given[name] is None else as_absolute_path(given[name], f"llama_gateway_{name}")

    if given["tls_key"] is not None and given["tls_certificate"] is None:
        raise FleetError("llama_gateway_tls_key is set without llama_gateway_tls_certificate. Set both, or neither.")
    default_model = given["default_model"]
    return Settings(
        host=as_listen_address(given["host"], "llama_gateway_host"),
        port=number("port", 1, 65535),
        allow_unauthenticated=as_bool(given["allow_unauthenticated"], "llama_gateway_allow_unauthenticated"),
        max_body_mib=number("max_body_mib", 1, 128),
        max_connections=limit("max_connections"),
        max_queue=limit("max_queue"),
        queue_timeout=number("queue_timeout", 1, 86400),
        reply_timeout=number("reply_timeout", 1, 86400),
        tls_certificate=path("tls_certificate"),
        tls_key=path("tls_key"),
        replica_ca=path("replica_ca"),
        default_model=None if default_model is None else as_line(default_model, "llama_gateway_default_model"),
        cors_origins=_origins(given["cors_origins"]),
    )


def _origins(value: object) -> list[str]:
    """In the form in which browsers send them."""
    origins = set()
    for word in as_words(value):
        match = re.fullmatch(r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?/?", word.lower())
        if not match:
            raise FleetError(
                f"llama_gateway_cors_origins: '{word}' is no origin. List each site with its scheme and without a path "
                "or a '*', as in https://chat.example.org or http://localhost:3000."
            )
        scheme, host, port = match.groups("")
        origins.add(f"{scheme}://{host}{'' if (scheme, port) in (('http', ':80'), ('https', ':443')) else port}")
    return sorted(origins)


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
