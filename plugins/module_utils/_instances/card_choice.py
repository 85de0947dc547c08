"""Find the cards that an instance's `cards`, or an entry of its `remote_cards`, stands for. No I/O."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from .._core.errors import FleetError
from .._core.inputs import as_mapping
from .._gpu import selection
from .._model.facts import Card
from .loans import CPU, Loan

# Whether a card meets a JMESPath expression. The library is on the controller only.
Query = Callable[[str, Card], object]


def choose_cards(value: object, cards: Sequence[Card], where: str, query: Query) -> list[Card]:
    if isinstance(value, Mapping):
        expression = str(as_mapping(value, where, ("where",)).get("where") or "")
        try:
            found = [card for card in cards if query(expression, card)]
        except (ValueError, TypeError) as error:
            raise FleetError(f"{where}.where is not a JMESPath expression over a card: {error}") from None
        if not found:
            raise FleetError(f"{where}.where fits no card; numbers need backticks. {selection.choices(cards)}")
        return found
    selectors = selection.read_selectors(value)
    words = [str(selector).strip().lower() for selector in selectors]
    if words == ["all"]:
        return list(cards)
    if words == ["none"]:
        return []
    if not selectors:
        raise FleetError(f"{where} is empty. Write `all`, `auto`, a list of cards, or `none` to use the CPU.")
    return selection.pick(cards, selectors, where)


def uuid_of(card: Card, where: str) -> str:
    if not card.get("uuid"):
        raise FleetError(f"{where}: {selection.label(card)} has no UUID to pin it by. Check `nvidia-smi -L`.")
    return str(card["uuid"])


def lent_cards(loan: Loan, cards: Sequence[Card], query: Query) -> list[Card]:
    """Return the cards of a loan, which are none only where the CPU is asked for."""
    if loan.selection == [CPU]:
        return []
    if not cards:
        raise FleetError(f"{loan.where}: {loan.lender} has no usable NVIDIA card. To lend its CPU, write `cpu`.")
    chosen = choose_cards(loan.selection, cards, loan.where, query)
    for card in chosen:
        uuid_of(card, loan.where)
    return chosen
