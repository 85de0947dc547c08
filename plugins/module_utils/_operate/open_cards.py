"""See that nothing of ours holds a paused card open, which would block its handing to a virtual machine."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._cooling.state import read_state
from .._gpu.processes import holders
from .._gpu.selection import label
from .._model.facts import Card

_GOVERNOR, _PERSISTENCE, _SERVERS = "gpufleet-coolin", "nvidia-persiste", ("llama-server", "ggml-rpc-server")
# Two of an idle governor's turns.
_SECONDS = 9


def await_release(cards: Sequence[Card], root: Path = Path("/")) -> list[str]:
    """Give the governor time to let go of these cards. Return a sentence for each reason why one is still held."""
    deadline = time.monotonic() + _SECONDS
    while time.monotonic() < deadline and any(_is_to_be_released(card, root) for card in cards):
        time.sleep(0.3)
    return [
        f"{label(card)} cannot be given to a virtual machine yet: {why}" for card in cards for why in _held(card, root)
    ]


def _is_to_be_released(card: Card, root: Path) -> bool:
    state, uuid = read_state(root), card["uuid"] or ""
    if not (state and uuid in state["cards"]):
        return False
    return not (state["settings"][uuid]["passive"] or state["cards"][uuid].get("released"))


def _held(card: Card, root: Path) -> Iterator[str]:
    names = set() if card["minor"] is None else holders(card["minor"], root)
    if _GOVERNOR in names and _is_to_be_released(card, root):
        yield "the governor still has it open. Run `make up`, which updates the governor."
    elif _GOVERNOR in names:
        yield (
            "the governor guards it, as it does any card without a fan. Give its instances enabled: false or other "
            "cards, and add it to gpufleet_ignored_cards."
        )
    elif _PERSISTENCE in names:
        yield (
            "it is in persistence mode, which keeps any lowered power limit in force. To end that, run "
            f"`nvidia-smi -i {card['address']} -pm 0`."
        )
    if names.intersection(_SERVERS):
        yield "a server on another card has it open. Pause that one too."
