"""Every host's remote_cards. Only within a template is nothing else of an instance worked out, which may need facts."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _loans
short_description: Private. Collect the cards that hosts lend each other
extends_documentation_fragment: gpufleet.lab._common.private
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleError
from jinja2 import UndefinedError

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_bool
from ..module_utils._instances.loans import Loan, read_lenders
from ..plugin_utils._inventory.other_hosts import instances_of
from ..plugin_utils._inventory.typed import as_typed


def _loans_of(head: str, name: str, instance: Mapping[str, Any]) -> Iterator[Loan]:
    remote = as_typed(instance.get("remote_cards"))
    for host, cards in remote.items() if isinstance(remote, Mapping) else ():
        selection, enabled = None, True
        with contextlib.suppress(FleetError):
            enabled = as_bool(instance.get("enabled", True), "")
            selection = read_lenders({host: cards}, "")[0].selection
        build = str(as_typed(instance.get("build")) or "").strip()
        yield Loan(head, name, str(host), selection, build, enabled)


def loans(hostvars: Mapping[str, Any]) -> list[dict[str, object]]:
    """A mistake is for its own host to report. Here, a mistaken loan has no selection."""
    found = list[Loan]()
    for head in hostvars:
        for name in (instances := instances_of(hostvars[head])):
            with contextlib.suppress(AnsibleError, UndefinedError):
                if isinstance(instance := instances[name], Mapping):
                    found += _loans_of(head, str(as_typed(name)), instance)
    return [asdict(loan) for loan in found]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_loans": loans}
