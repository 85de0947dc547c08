"""Every host's remote_cards, from the inventory, and what heads and lenders tell each other in a run."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar, trust_as_template

from ...module_utils._instances.loans import Loan


@dataclass(frozen=True)
class Borrower:
    authority: str
    environments: Mapping[str, Mapping[str, str]]  # by instance
    variants_in_use: Sequence[str]  # by its instances, now or after a rollback


def value_of(hostvars: Mapping[str, Any], host: str, name: str) -> object:
    """Return another host's variable, or None if it needs facts or has a mistake that its own host will report."""
    with contextlib.suppress(AnsibleError):
        variables = hostvars[host]
        return variables[name] if name in variables else None  # noqa: SIM401  # `get` gives Jinja's undefined
    return None


def read_loans(templar: Templar) -> list[Loan]:
    return [Loan(**loan) for loan in templar.evaluate_expression(trust_as_template("hostvars | gpufleet.lab._loans"))]
