"""What NVIDIA's driver says in the kernel log: its complaints and its Xid events."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .._model.facts import Complaint, XidEvent
from .log_text import lines_with
from .pci import ADDRESS, normalise_address

GSP_FAULT = (
    r"GSP (?:RM heartbeat timed out|Timeout|RPC timeout|task (?:exception|watchdog|panic))|GSP-CrashCat"
    r"|waiting for RPC (?:response )?from (?:GPU[0-9]+ )?GSP"
)
_CARD = rf"GPU (?P<address>{ADDRESS})"
_INSTALLED = rf"{_CARD} \(PCI ID: \S{{1,12}}\) installed in this system"
_STAGE = rf"{_CARD}: RmInitAdapter failed! \("

# Sentences that name their card. Some are spread over several lines.
_SENTENCES = (
    ("bar_unassigned", rf"BAR[01] is 0M @ 0x0 \(PCI:(?P<address>{ADDRESS})\)"),
    ("needs_proprietary", rf"{_INSTALLED} is not supported by open"),
    ("needs_open", rf"{_INSTALLED} requires use of the NVIDIA open"),
    ("unsupported", rf"{_INSTALLED} is not supported by the"),
    ("fell_off_bus", rf"{_INSTALLED} has fallen off"),
    ("fell_off_bus", rf"GPU (?:at )?(?P<address>{ADDRESS}):? (?:GPU )?has fallen off"),
    ("no_power", rf"{_CARD}: GPU does not have the necessary power cables"),
    ("suspend_refused", rf"{_CARD}: PreserveVideoMemoryAllocations module parameter is set"),
    ("init_failed", rf"{_CARD}: RmInitAdapter failed(?:! \((?P<detail>[0-9a-fx:]{{1,30}})\))?"),
    # The first number is the stage that failed, and the second the driver's status.
    ("no_interrupt", rf"{_STAGE}0x11:0x4[56]:"),
    ("vbios_unreadable", rf"{_STAGE}0x3[0-2]:"),
    ("firmware_missing", rf"{_STAGE}0x61:"),
    ("gsp_start_failed", rf"{_STAGE}0x6[23]:"),
)

# Single lines, which may leave it to a later line to name the card: the kind, a word to look for first, the pattern.
_LINES = (
    # The driver's files lie in a folder that is named for its version. nouveau's are named for a chip.
    ("firmware_missing", "firmware", r"Direct firmware load for (?P<detail>nvidia/[0-9][0-9.]{1,15}/\S{1,60}) failed"),
    ("firmware_missing", "firmware", r"No firmware image found"),
    ("gsp_start_failed", "firmware", r"Cannot initialize GSP firmware"),
    ("gsp_start_failed", "WPR2", r"unexpected WPR2 already up"),
    ("gsp_stopped", "GSP", GSP_FAULT),
    ("no_interrupt", "IRQ", r"Can't find an IRQ for your NVIDIA card"),
    ("no_interrupt", "request_", r"request_irq\(\) failed"),
    ("registers_claimed", "request_", r"request_mem_region failed"),
    ("vbios_unreadable", "vbios", r"[Ff]ailed to copy vbios"),
    ("module_incompatible", "nvidia: ", r"\bnvidia: (?P<detail>Unknown symbol|disagrees about version|version magic)"),
    ("key_rejected", "rejected", r"Key was rejected by service"),
    ("key_rejected", "rejected", r"Loading of (?:unsigned module|module with [\w ]{1,40}) is rejected"),
)
_OF_NO_CARD = ("module_incompatible", "key_rejected")
_NAMES_THE_CARD = re.compile(
    r"RmInitAdapter failed|probe (?:of \S+|with driver nvidia) failed|Xid \([^(]*: 1(?:19|20),"
)
_NAMED_WITHIN_LINES = 40
# An Xid line leaves out the function.
_ANY_ADDRESS = re.compile(r"\b[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}(?:\.[0-7])?\b")
_XID = re.compile(r"NVRM: Xid \((?:PCI:)?([0-9a-fA-F:.]+)(?: [^()]{1,40})?\): ([0-9]{1,4}), *(.*)")


def driver_complaints(log: str) -> list[Complaint]:
    """One entry for each kind and card."""
    # Without their prefixes, the lines of one sentence join up.
    lines = [
        (line.partition("NVRM:")[2] or line).replace("NVRM:", " ").replace("#012", " ")
        for line in lines_with(log, "NVRM:", "nvidia", "rejected")
    ]
    details: dict[tuple[str, str], str | None] = {}
    for kind, address, detail in dict.fromkeys((*_in_sentences(lines), *_in_lines(lines))):
        key = (kind, normalise_address(address) or "")
        details[key] = details.get(key) or detail
    return [Complaint(kind=key[0], address=key[1] or None, detail=details[key]) for key in sorted(details)]


def _in_sentences(lines: Sequence[str]) -> Iterator[tuple[str, str | None, str | None]]:
    prose = " ".join(" ".join(lines).split())
    for kind, pattern in _SENTENCES:
        for match in re.finditer(pattern, prose):
            yield kind, match["address"], match.groupdict().get("detail")


def _in_lines(lines: Sequence[str]) -> Iterator[tuple[str, str | None, str | None]]:
    patterns = [(kind, word, re.compile(pattern)) for kind, word, pattern in _LINES]
    named, named_at = None, 0
    # Backwards, since the line that names the card comes last.
    for number, line in enumerate(reversed(lines)):
        if ("failed" in line or "Xid" in line) and _NAMES_THE_CARD.search(line):
            named, named_at = _address_in(line), number
        for kind, word, pattern in patterns:
            if word in line and (match := pattern.search(line)):
                address = _address_in(line) or (named if number - named_at <= _NAMED_WITHIN_LINES else None)
                yield kind, None if kind in _OF_NO_CARD else address, match.groupdict().get("detail")


def _address_in(line: str) -> str | None:
    match = _ANY_ADDRESS.search(line)
    return match[0] if match else None


def xid_events(log: str) -> list[XidEvent]:
    """One entry for each card and code, in the order in which they first came."""
    events: dict[tuple[str | None, int], XidEvent] = {}
    for match in filter(None, map(_XID.search, lines_with(log, "NVRM: Xid"))):
        key = (normalise_address(match[1]), int(match[2]))
        if key not in events:
            # The process that is named is often a bystander.
            message = re.sub(r"^(pid=[^,]*, *)?(name=[^,]*, *)?", "", match[3]).strip()[:200]
            events[key] = XidEvent(address=key[0], code=key[1], message=message, count=0)
        events[key]["count"] += 1
    return list(events.values())
