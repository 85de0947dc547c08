"""Resolve what other hosts' instances borrow from this host against its cards. No I/O."""

from __future__ import annotations

from .._cooling.declared import Declared
from .._core.errors import FleetError
from .._gpu.access import WORKER_USER, require_access
from .._model.facts import Card, Facts
from .card_choice import lent_cards
from .inventory import HostSettings, usable_cards
from .loans import Loan


def read_lent(gpu: Facts, settings: HostSettings) -> list[tuple[Loan, list[Card]]] | None:
    """Return each loan with its cards, or None while they wait for their driver."""
    if (cards := usable_cards(gpu, settings) if settings.loans else []) is None:
        return None
    lent = [(loan, lent_cards(loan, cards, settings.query)) for loan in settings.loans]
    for loan, chosen in lent:
        require_access(gpu, chosen, WORKER_USER, loan.where)
        for card in chosen:
            Declared(settings.cooling, cards).refuse_uncooled(card, loan.where)
    for loan in (loan for loan in settings.loans if loan.build and loan.build not in settings.builds):
        raise FleetError(
            f"{loan.where}: the instance runs the build '{loan.build}'. Add it to llama_cpp_builds here too."
        )
    return lent
