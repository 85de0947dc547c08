"""Facts in, findings out: the root cause first, and no symptom that a cause already explains. No I/O."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._gpu.selection import Card, label, own_cards
from . import cooling, driver, hardware, programs, support, toolchain, unlock
from .findings import SEVERITIES, Finding, section


def diagnose(
    gpu: Mapping[str, Any], binaries: Sequence[Mapping[str, Any]] = (), ignored_cards: object = None
) -> list[dict[str, str]]:
    cards = own_cards(gpu, ignored_cards)
    found = [*_check_driver(gpu, cards), *toolchain.check_toolchain(gpu, cards)]
    found += unlock.check_settings(section(gpu, "unlock"), gpu.get("cards") or [])
    found += cooling.check_governor(section(gpu, "cooling"))
    for binary in binaries:
        found += programs.check_binary(binary, cards, section(gpu, "driver").get("cuda"))
    for server in gpu.get("servers") or []:
        found += programs.check_server(server, cards)
    for card in cards:
        found += [*support.check_xids(card, section(gpu, "driver")), *hardware.check_heat(card)]
        found += [*unlock.check_unlock(card), *hardware.check_link(card)]
    # Faults keep their causal order, whatever their severity. Notes follow.
    ordered = sorted(dict.fromkeys(found), key=lambda finding: (finding.severity == SEVERITIES[-1], finding.rank))
    return [dataclasses.asdict(finding) for finding in ordered]


def _check_driver(gpu: Mapping[str, Any], cards: Sequence[Card]) -> Iterator[Finding]:
    facts = section(gpu, "driver")
    if not cards and facts.get("state") != "mismatch":
        return
    causes = list(driver.check_driver(gpu))
    pairing = list(support.check_pairing(cards))
    of_cards = [finding for card in cards for finding in support.check_support(card, facts)]
    # With cards that exclude each other, advice to swap the module would only break the other card.
    yield from [*pairing, *causes, *(f for f in of_cards if not pairing or f.code in ("card_lost", "bar_unassigned"))]

    if pairing or any(finding.severity == "error" or finding.code == "cmp90hx_starting" for finding in causes):
        return
    unexplained = [card for card in cards if label(card) not in {finding.subject for finding in of_cards}]
    needs_proprietary = any((g := support.generation_of(card)) and g.flavour == "proprietary" for card in cards)
    if symptom := driver.symptom(gpu, needs_proprietary):
        if unexplained or symptom.code == "driver_absent":
            yield symptom
        return
    for card in unexplained:
        if card.get("state") == "no_driver":
            cause = f"It is on the bus, but {card.get('reason') or 'the driver did not bring it up'}."
            fix = "Read `dmesg | grep NVRM`. Check its power cables, and that Above 4G Decoding is on."
            yield Finding("card_not_driven", "error", label(card), cause, fix)
