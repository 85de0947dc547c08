"""The hosts on which a fact is true, without templating any other variable of theirs."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _hosts_with
short_description: List the hosts on which a fact is true
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any


def hosts_with(hostvars: Mapping[str, Any], fact: str, hosts: Sequence[str]) -> list[str]:
    return [host for host in hosts if fact in hostvars[host] and hostvars[host][fact]]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_hosts_with": hosts_with}
