"""This boot's kernel log, and what NVIDIA's driver says in it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .._core.errors import FleetError
from .._core.process import OUTPUT_LIMIT, run
from .._host.system import find_command
from .pci import ADDRESS, normalise_address

_COMPLAINTS = {
    "bar_unassigned": rf"BAR[01] is 0M @ 0x0 \(PCI:({ADDRESS})\)",
    "needs_proprietary": rf"GPU ({ADDRESS}) \(PCI ID: \S+\) installed in this system is not supported by open",
    "needs_open": rf"GPU ({ADDRESS}) \(PCI ID: \S+\) installed in this system requires use of the NVIDIA open",
    "unsupported": rf"GPU ({ADDRESS}) \(PCI ID: \S+\) installed in this system is not supported by the",
    "fell_off_bus": rf"GPU (?:at )?({ADDRESS}):? (?:\(PCI ID: \S+\) installed in this system|GPU) has fallen off",
    "init_failed": rf"GPU ({ADDRESS}): RmInitAdapter failed",
    "key_rejected": r"()(?:Key was rejected by service|Loading of (?:unsigned module|module with [\w ]+) is rejected)",
}


def read_log(file: str | None, timeout: float) -> str | None:
    """None if it cannot be read, as is usual without root."""
    if file:
        try:
            with Path(file).open("rb") as log:
                return log.read(OUTPUT_LIMIT).decode(errors="replace")
        except OSError as error:
            raise FleetError(f"kernel_log: cannot read {file}: {error.strerror}.") from None
    for words in (["journalctl", "--dmesg", "--boot", "--quiet", "--no-pager", "--output=cat"], ["dmesg"]):
        result = run([find_command(words[0]), *words[1:]], timeout)
        if result.ok and result.output.strip() and "No journal files" not in result.output[:200]:
            return result.output
    return None


def driver_complaints(log: str) -> list[dict[str, Any]]:
    # The driver spreads one sentence over several lines, each with its prefix.
    lines = [line.rpartition("NVRM:")[2] for line in log.splitlines() if "NVRM:" in line or "rejected" in line]
    prose = " ".join(" ".join(lines).split())
    found = {(kind, address) for kind, pattern in _COMPLAINTS.items() for address in re.findall(pattern, prose)}
    return [{"kind": kind, "address": normalise_address(address)} for kind, address in sorted(found)]


def xid_events(log: str) -> list[dict[str, Any]]:
    """One entry for each card and code, in the order in which they first came."""
    events: dict[tuple[str | None, int], dict[str, Any]] = {}
    for address, code, rest in re.findall(r"NVRM: Xid \((?:PCI:)?([0-9a-fA-F:.]+)\): ([0-9]{1,4}), *(.*)", log):
        # The process that is named is often a bystander.
        message = re.sub(r"^(pid=[^,]*, *)?(name=[^,]*, *)?", "", rest).strip()[:200]
        key = (normalise_address(address), int(code))
        events.setdefault(key, {"address": key[0], "code": key[1], "message": message, "count": 0})["count"] += 1
    return list(events.values())
