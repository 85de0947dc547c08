"""Why the driver does not run a particular card."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._core.versions import parse_pair, parse_version
from .._cuda.rules import GENERATIONS, Generation
from .._gpu.selection import Card, label
from .findings import Finding, records, section

# Codes that applications cause, and that do not mean a faulty card.
_SOFTWARE_XIDS = {13, 31, 43, 45}
_FOLLOW_UP_XID = 154


def generation_of(card: Card) -> Generation | None:
    return GENERATIONS.get(parse_pair(card.get("compute_capability")) or ())


def check_pairing(cards: Sequence[Card]) -> Iterator[Finding]:
    by_flavour = {generation.flavour: card for card in cards if (generation := generation_of(card))}
    if "open" in by_flavour and "proprietary" in by_flavour:
        old, new = label(by_flavour["proprietary"]), label(by_flavour["open"])
        cause = f"{old} needs the proprietary kernel module and {new} the open one, so no single module drives both."
        yield Finding("cards_need_different_modules", "error", "driver", cause, "Move one of them to another host.")


def check_support(card: Card, driver: Mapping[str, Any]) -> Iterator[Finding]:
    """The first explanation that fits. The tables speak only of a card that is not seen to work."""
    name, generation = label(card), generation_of(card)
    version = driver.get("loaded") or driver.get("installed")
    branch = (parse_version(version) or (0,))[0]
    said = {
        entry["kind"]
        for entry in records(driver, "complaints", "kind", "address")
        if entry["address"] == card.get("address")
    }
    needs = "proprietary" if "needs_proprietary" in said else "open" if "needs_open" in said else None
    if generation and generation.flavour and driver.get("flavour") not in (None, generation.flavour):
        needs = generation.flavour
    if card.get("state") == "ok":
        return
    if generation and generation.last_branch and branch > generation.last_branch:
        last = generation.last_branch
        cause = f"Driver {version} ignores {generation.name} cards, whose last branch is {last}."
        yield Finding(
            "driver_dropped_card", "error", name, cause, f"Install the proprietary {last} driver, and hold it."
        )
    elif generation and 0 < branch < generation.first_branch:
        cause = (
            f"Driver {version} is older than {generation.name} cards, whose first branch is {generation.first_branch}."
        )
        yield Finding("driver_predates_card", "error", name, cause, "Install a newer driver with the open module.")
    elif needs:
        cause = f"This card works only with the {needs} kernel module, and the host has the other flavour."
        yield Finding("wrong_module_flavour", "error", name, cause, f"Install the driver's {needs} module, and reboot.")
    elif "bar_unassigned" in said:
        cause = "The firmware gave the card no address space, which is why the driver says that it fell off the bus."
        fix = "Turn on Above 4G Decoding in the firmware's settings, or boot with pci=realloc."
        yield Finding("bar_unassigned", "error", name, cause, fix)
    elif "unsupported" in said:
        cause = "The module builds and loads, but its release does not support this device."
        fix = "Install a release that lists the device; a virtual GPU needs its vendor's guest driver."
        yield Finding("driver_rejects_card", "error", name, cause, fix)
    elif card.get("kernel_driver") == "nouveau":
        fix = "Put `blacklist nouveau` in /etc/modprobe.d/blacklist-nouveau.conf, rebuild the initramfs, and reboot."
        yield Finding("nouveau_bound", "error", name, "nouveau has taken the card, so NVIDIA's driver cannot.", fix)
    elif card.get("state") == "lost":
        yield _lost(card)


def _lost(card: Card) -> Finding:
    cause = f"The card is lost: {card.get('reason') or 'the driver can no longer reach it'}."
    fix = "Power the host off and on. If it recurs, check the power cables, riser and cooling."
    if section(card, "thermal").get("passive"):
        cause = cause.removesuffix(".") + ", and having no fan it has most likely overheated."
        fix = "Force air through it, then power the host off and on. Reinstalling the driver will not help."
    return Finding("card_lost", "error", label(card), cause, fix)


def check_xids(card: Card, driver: Mapping[str, Any]) -> Iterator[Finding]:
    events = [
        event
        for event in records(driver, "xid_events", "address", "code", "count", "message")
        if event["address"] == card.get("address")
    ]
    for event in events:
        code = event["code"]
        if (code == _FOLLOW_UP_XID and len(events) > 1) or (code == 79 and card.get("state") == "lost"):
            continue
        cause = f"The driver logged Xid {code} {event['count']} time(s) since boot: {event['message'].rstrip('.')}."
        if code in _SOFTWARE_XIDS:
            yield Finding(
                "xid_event", "note", label(card), cause, "Look at the program that ran; the card is rarely at fault."
            )
        else:
            fix = "Power the host off and on. If it recurs, check the power cables, riser and cooling."
            yield Finding("xid_event", "warning", label(card), cause, fix)
