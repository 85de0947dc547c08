"""Faults that the driver logged while it ran a card."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from .._core.versions import parse_pair
from .._gpu.kernel_log import GSP_FAULT
from .._model.facts import Card, XidEvent
from .advice import FIRST_WITH_GSP, Advice
from .findings import Finding, records
from .situation import Situation, is_down
from .xid_kinds import FELL_OFF_BUS, FOLLOW_UPS, GSP, KINDS, UNKNOWN

_GSP_WITHOUT_XID = replace(GSP, code="gsp_failed")


def _kind_of(event: XidEvent) -> Advice:
    return GSP if re.search(GSP_FAULT, event["message"]) else KINDS.get(event["code"], UNKNOWN)


def _events(situation: Situation) -> list[XidEvent]:
    return records(situation.driver.get("xid_events"), "address", "code", "count", "message")


def check_xids(card: Card, situation: Situation) -> Iterator[Finding]:
    events = [event for event in _events(situation) if event["address"] == card.get("address")]
    causes = [event for event in events if event["code"] not in FOLLOW_UPS]
    asks_for_recovery = [event for event in events if event["code"] == FOLLOW_UPS[-1]]
    # A program's fault does not account for a recovery.
    if all(_kind_of(event).severity == "note" for event in causes):
        causes += asks_for_recovery
    gone = False
    for event in causes or events:
        finding = _kind_of(event).about(card, situation)
        times = "once" if event["count"] == 1 else f"{event['count']} times"
        logged = f"The driver logged Xid {event['code']} {times} since boot: {event['message'].rstrip('.')}."
        finding = replace(finding, cause=f"{finding.cause} {logged}")
        if gone:
            yield replace(finding, severity="note", fix="It came after the card was lost, so deal with that first.")
        elif event["code"] == FELL_OFF_BUS and card.get("state") == "lost":
            gone = True
        else:
            yield finding
    if not gone and "gsp_stopped" in situation.complaints(card.get("address")) and GSP not in map(_kind_of, events):
        yield _GSP_WITHOUT_XID.about(card, situation)


def check_unnamed_gsp(situation: Situation) -> Iterator[Finding]:
    """Without an Xid, the log calls a card GPU0 or GPU1, in an order of the driver's own."""
    complaints = records(situation.driver.get("complaints"), "kind", "address")
    told = any(entry["kind"].startswith("gsp_") for entry in complaints) or GSP in map(_kind_of, _events(situation))
    if "gsp_stopped" not in situation.complaints(None) or told:
        return
    suspects = [
        card
        for card in situation.cards
        if (parse_pair(card.get("compute_capability")) or FIRST_WITH_GSP) >= FIRST_WITH_GSP
    ]
    # The newest allows the least, so advice for it suits them all.
    if newest := max(suspects, key=lambda card: parse_pair(card.get("compute_capability")) or (99,), default=None):
        finding = _GSP_WITHOUT_XID.about(newest, situation)
        finding = finding if len(suspects) == 1 else replace(finding, subject="driver")
        yield finding if all(map(is_down, suspects)) else replace(finding, severity="warning")
