"""An entry of gpufleet_ignored_cards may be meant for another host. One that fits no host's card is a mistake."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ...module_utils._gpu.selection import matches, read_selectors


def warn_of_unmatched_cards(variables: Mapping[str, Any], ignored: object) -> None:
    def cards_of(theirs: Mapping[str, Any]) -> list[Any] | None:
        gpu = theirs.get("ansible_facts", {}).get("gpu")
        return [*gpu["cards"], {"name": gpu["host"].get("jetson")}] if gpu else None

    own = cards_of(variables) or []
    unmatched = [entry for entry in read_selectors(ignored) if not any(matches(card, entry) for card in own)]
    for host in variables["groups"]["all"] if unmatched else ():
        theirs = variables["hostvars"].raw_get(host)
        if (cards := cards_of(theirs)) is not None:
            unmatched = [entry for entry in unmatched if not any(matches(card, entry) for card in cards)]
        else:
            # Its cards are not known, as under --limit.
            unmatched = [entry for entry in unmatched if entry not in str(theirs.get("gpufleet_ignored_cards"))]
    for entry in unmatched:
        Display().warning(
            f"gpufleet_ignored_cards: '{entry}' fits no card of any host, so it leaves nothing out. Give a card's "
            "name, PCI address or UUID, as the doctor lists them."
        )
