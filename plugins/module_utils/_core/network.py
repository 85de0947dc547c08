"""Ports and listeners on this host."""

from __future__ import annotations

import errno
import http.client
import socket
import ssl


def reachable_here(address: str) -> str:
    """Where a listener on this address is found from its own host."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)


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
