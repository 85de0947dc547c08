"""Resolve what other hosts' instances borrow from this host against its cards. No I/O."""

from __future__ import annotations

from .._cooling.plan import refuse_uncooled
from .._core.errors import FleetError
from .._model.facts import Card, Facts
from .._rpc.loans import Loan
from .card_choice import lent_cards
from .inventory import Settings, cools_its_cards, usable_cards


def read_lent(gpu: Facts, settings: Settings) -> list[tuple[Loan, list[Card]]] | None:
    """Each loan with its cards. None while they wait for their driver."""
    if (cards := usable_cards(gpu, settings) if settings.loans else []) is None:
        return None
    lent = [(loan, lent_cards(loan, cards, settings.query)) for loan in settings.loans]
    for loan, chosen in lent if cools_its_cards(gpu) else []:
        for card in chosen:
            refuse_uncooled(card, settings.cooling, loan.where)
    for loan in (loan for loan in settings.loans if loan.build and loan.build not in settings.builds):
        raise FleetError(
            f"{loan.where}: the instance runs the build '{loan.build}'. Add it to llama_cpp_builds here too."
        )
    return lent
