"""Why the driver could not start a card, by its own messages. The first row that fits is the cause."""

from __future__ import annotations

from dataclasses import replace

from .._gpu.selection import label
from .._model.facts import Card
from .advice import Advice
from .findings import Finding
from .situation import Situation
from .xid_kinds import NO_POWER

_KINDS = {
    "bar_unassigned": Advice(
        "bar_unassigned",
        "error",
        "The firmware gave the card no address space, which is why the driver says that it fell off the bus.",
        "Turn on Above 4G Decoding in the firmware's settings, or boot with pci=realloc.",
    ),
    "unsupported": Advice(
        "driver_rejects_card",
        "error",
        "The module builds and loads, but its release does not support this device.",
        "Install a release that lists the device; a virtual GPU needs its vendor's guest driver.",
    ),
    "no_power": replace(NO_POWER, code="power_cable_missing"),
    "firmware_missing": Advice(
        "firmware_missing",
        "error",
        "The driver could not load the firmware file for the card's GSP{detail}: it is missing or unreadable.",
        "Reinstall the driver's firmware package in the module's own version, so that the file is under "
        "/lib/firmware/nvidia. Then rebuild the initramfs, which needs it too, and reboot.",
    ),
    "gsp_start_failed": Advice(
        "gsp_failed",
        "error",
        "The firmware on the card's own controller, the GSP, did not start.",
        "Power the host off for 30 seconds, since a reboot can leave the GSP as it is. If it recurs, try another "
        "driver release.{without_gsp}",
    ),
    "no_interrupt": Advice(
        "card_lacks_interrupt",
        "error",
        "The card was given no interrupt, or its interrupts do not reach the driver.",
        "Take pci=nomsi, noapic and acpi=off out of the kernel's command line. If none is there, try another kernel "
        "or a firmware update. A virtual machine has to pass MSI interrupts through.",
    ),
    "registers_claimed": Advice(
        "card_memory_claimed",
        "error",
        "Another driver, often a framebuffer's, holds the card's address range.",
        "Find its name under the card's address in /proc/iomem, keep it from loading, and reboot.",
    ),
    "vbios_unreadable": Advice(
        "vbios_unreadable",
        "error",
        "The driver could not read or run the card's VBIOS.",
        "Power the host off and on. Give a virtual machine the card's ROM. If the VBIOS was changed, put the "
        "maker's back.",
    ),
}


def check_startup(card: Card, situation: Situation) -> Finding | None:
    said = situation.complaints(card.get("address"))
    for kind, advice in _KINDS.items():
        if kind in said:
            return advice.about(card, situation, detail=f" ({said[kind]})" if said[kind] else "")
    return None


def not_driven(card: Card, situation: Situation) -> Finding:
    """For a card with no known cause. It says what the log does hold, so that nobody has to read it again."""
    said = situation.complaints(card.get("address"))
    guesses = "Power the host off and on. If that does not help, check its power cables and Above 4G Decoding."
    cause, fix = f"It is on the bus, but {card.get('reason') or 'the driver did not bring it up'}.", guesses
    if "init_failed" in said:
        code = f" ({said['init_failed']})" if said["init_failed"] else ""
        cause = f"The driver tried to start it and failed, with no reason but RmInitAdapter failed{code}."
        fix = "Power the host off for 30 seconds. If it recurs, try another driver release, then another slot or host."
    elif card.get("kernel_driver") not in (None, "nvidia"):
        fix = f"Keep {card['kernel_driver']} from loading, rebuild the initramfs, and reboot."
    elif situation.driver.get("complaints") is None:
        fix = "Run the doctor as root (ARGS=-K), so that it can read the reason in the kernel log."
    elif card.get("kernel_driver"):
        cause += " The kernel log gives no reason."
    return Finding("card_not_driven", "error", label(card), cause, fix)
