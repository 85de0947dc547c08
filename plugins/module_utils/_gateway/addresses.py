"""Resolve host names on the gateway's host, at each run, so that HAProxy starts at boot even before DNS does."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from .._core.network import ip_address
from .._core.process import run
from .replicas import Replica

Lookup = Callable[[str, bool], list[str]]


def look_up(name: str, ipv4_only: bool) -> list[str]:
    # getaddrinfo itself has no timeout.
    lines = run(["getent", "ahostsv4" if ipv4_only else "ahosts", name], 15).output.splitlines()
    return [address for line in lines if (address := ip_address(line.partition(" ")[0]))]


def resolve(
    replicas: Sequence[Replica], known: Mapping[str, str], lookup: Lookup = look_up
) -> tuple[list[Replica], dict[str, str]]:
    """The replicas with IP addresses, and what to remember. A name that does not resolve today keeps its last one."""
    found: dict[str, str] = {}

    def address_of(replica: Replica) -> str:
        if ip_address(replica.address):
            return replica.address
        question = f"{replica.address} (IPv4)" if replica.ipv4_only else replica.address
        if question not in found:
            answers, last = lookup(replica.address, replica.ipv4_only), known.get(question, "")
            found[question] = last if last in answers or not answers else answers[0]
        return found[question]

    return [replace(replica, address=address_of(replica)) for replica in replicas], found
