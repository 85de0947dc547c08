"""Ports and listeners on this host."""

from __future__ import annotations

import errno
import http.client
import ipaddress
import re
import socket
import ssl


def reachable_here(address: str) -> str:
    """Where a listener on this address is found from its own host."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)


def seen_from_outside(address: str, host: str | None) -> str:
    """Where a listener on this address is found by someone who knows its host as `host`, as far as it can be."""
    everywhere = address != reachable_here(address)
    return host if everywhere and host and not (":" in host and address == "0.0.0.0") else reachable_here(address)


def ip_address(text: str) -> str | None:
    try:
        # Python takes any text after a '%' as an IPv6 zone.
        return None if "%" in text else str(ipaddress.ip_address(text))
    except ValueError:
        return None


def is_loopback(address: str) -> bool:
    return address == "localhost" or bool(ip_address(address) and ipaddress.ip_address(address).is_loopback)


def host_and_port(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def without_secrets(text: str) -> str:
    """Less the login and the query of each URL in it. Signed links keep their secret in the query."""
    return re.sub(r"(\w://)(?:[^/\s]*@)?([^?\s'\"]*)(?:\?[^\s'\"]*)?", r"\1\2", text)


def is_taken(address: str, port: int) -> bool:
    """Raises OSError if nothing could listen there at all."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((address, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return True
    return False


def own_connection(address: str, port: int, tls: bool, timeout: float) -> http.client.HTTPConnection:
    """To our own process on this very host, whose certificate names some other address."""
    if not tls:
        return http.client.HTTPConnection(address, port, timeout=timeout)
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return http.client.HTTPSConnection(address, port, timeout=timeout, context=context)


def listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return socket.create_server((address, port), family=family, dualstack_ipv6=address == "::")
