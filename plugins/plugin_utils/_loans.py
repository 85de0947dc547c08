"""Every host's remote_cards, from the inventory, and what heads and lenders tell each other in a run."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_bool
from ..module_utils._model.remote import Lender
from ..module_utils._rpc.loans import Loan, read_lenders
from ._run import Shared
from ._typed import as_typed


@dataclass(frozen=True)
class Borrower:
    authority: str
    environments: Mapping[str, Mapping[str, str]]  # by instance
    variants_in_use: Sequence[str]  # by its instances, now or after a rollback


BORROWERS: Shared[Borrower] = Shared("borrowers")
# Of each lender, by the head's host and the instance.
OFFERS: Shared[Mapping[tuple[str, str], Lender]] = Shared("offers")
# Each host's instances that the run has left as they are.
HELD: Shared[Sequence[str]] = Shared("held")


def value_of(hostvars: Mapping[str, Any], host: str, name: str) -> object:
    """None also where it needs facts, or has a mistake that its own host will report."""
    with contextlib.suppress(AnsibleError):
        variables = hostvars[host]
        return variables[name] if name in variables else None  # noqa: SIM401  # `get` gives Jinja's undefined
    return None


def _loans_of(head: str, name: str, instance: Mapping[str, Any]) -> Iterator[Loan]:
    remote = as_typed(instance.get("remote_cards"))
    for host, cards in remote.items() if isinstance(remote, Mapping) else ():
        selection, enabled = None, True
        with contextlib.suppress(FleetError):
            enabled = as_bool(instance.get("enabled", True), "")
            selection = read_lenders({host: cards}, "")[0].selection
        build = str(as_typed(instance.get("build")) or "").strip()
        yield Loan(head, name, str(host), selection, build, enabled)


def read_loans(hostvars: Mapping[str, Any]) -> list[Loan]:
    """Nothing else of an instance is templated, since that may need facts. A mistaken loan has no selection."""
    loans = list[Loan]()
    for head in hostvars:
        instances = value_of(hostvars, head, "llama_server_instances")
        if isinstance(instances, Mapping) and value_of(hostvars, head, "llama_server_state") != "absent":
            for name in instances:
                with contextlib.suppress(AnsibleError):
                    if isinstance(instance := instances[name], Mapping):
                        loans += _loans_of(head, str(as_typed(name)), instance)
    return loans
