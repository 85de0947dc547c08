"""What nvidia-smi says, in at most three calls however many cards there are."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

from .._core.process import NOT_STARTED, Result, last_lines, run
from .._host.system import find_command
from .pci import normalise_address
from .smi_xml import SmiCard, parse_card, version


@dataclass
class SmiReport:
    # ok | missing | timeout | mismatch | no_devices | failed | skipped
    outcome: str
    message: str = ""
    driver: str | None = None
    library: str | None = None
    cuda: str | None = None
    cards: dict[str, SmiCard] = field(default_factory=dict)
    lost: set[str] = field(default_factory=set)
    without_address: list[str] = field(default_factory=list)  # the names of GPUs that are on no PCI bus


def find_smi() -> str:
    return find_command("nvidia-smi")


def ask(program: str, timeout: float, addresses: Sequence[str]) -> SmiReport:
    """No call follows one that timed out."""
    report, only = parse_report(run([program, "-q", "-x"], timeout)), []
    others = [address for address in addresses if address not in report.lost]
    if report.lost and others and not report.cards:
        # Older tools give up at a lost card, but still reach the others by name.
        only = ["-i", ",".join(others)]
        report.cards = (rest := parse_report(run([program, "-q", "-x", *only], timeout))).cards
        report.driver, report.cuda = rest.driver, rest.cuda
    if report.cards:
        # Asked apart: old tools reject compute_cap, and one unknown field fails a whole query.
        query = run([program, "--query-gpu=pci.bus_id,compute_cap", "--format=csv,noheader,nounits", *only], timeout)
        for address, capability in parse_capabilities(query.output).items():
            if address in report.cards:
                report.cards[address].compute_capability = capability
    return report


def parse_capabilities(text: str) -> dict[str, str]:
    rows = re.findall(r"^(\S+), *([0-9]{1,2}\.[0-9])\s*$", text, re.MULTILINE)
    return {address: capability for bus_id, capability in rows if (address := normalise_address(bus_id))}


def parse_report(result: Result) -> SmiReport:
    """Read the answer to `nvidia-smi -q -x`, be it XML, an error, or both."""
    text = result.output
    if result.code is None:
        return SmiReport("timeout", "nvidia-smi did not finish in time, or printed without end")
    if result.code == NOT_STARTED:
        return SmiReport("missing", f"nvidia-smi cannot be run ({last_lines(text, 1)})")
    if "Driver/library version mismatch" in text:
        message = "the loaded kernel module and the driver's libraries differ in version"
        return SmiReport("mismatch", message, library=_first(r"NVML library version: ([0-9.]+)", text))
    lost = re.findall(r"Unable to determine the device handle for (?:GPU|gpu) ?(?:\d+: )?([0-9A-Fa-f:]+\.\d)", text)
    report = _parse_xml(text)
    report.lost = {address for address in map(normalise_address, lost) if address}
    if report.outcome == "failed" and (report.lost or "No devices were found" in text):
        report.outcome = "no_devices"
    return report


def _parse_xml(text: str) -> SmiReport:
    # Cutting from the root element also drops the DOCTYPE, and with it any entity definitions.
    start, end = text.find("<nvidia_smi_log"), text.rfind("</nvidia_smi_log>")
    try:
        log = ElementTree.fromstring(text[start:end] + "</nvidia_smi_log>" if 0 <= start < end else "")
    except ElementTree.ParseError:
        said = "unreadable XML" if start >= 0 else f"'{' '.join(text.split())[:200]}'"
        return SmiReport("failed", f"nvidia-smi printed {said}")
    cards = {element: parse_card(element) for element in log.findall("gpu")}
    return SmiReport(
        "ok",
        driver=version(log, "kmd_version", "driver_version"),
        cuda=version(log, "cuda_umd_version", "cuda_version"),
        cards={card.address: card for card in cards.values() if card},
        without_address=[(gpu.findtext("product_name") or "").strip()[:200] for gpu, card in cards.items() if not card],
    )


def _first(pattern: str, text: str | None) -> str | None:
    match = re.search(pattern, text or "")
    return match[1] if match else None


def read_cards(timeout: float) -> list[SmiCard]:
    """Return the cards as they are now, or none if nvidia-smi does not tell."""
    return list(parse_report(run([find_smi(), "-q", "-x"], timeout)).cards.values())


def compute_processes(timeout: float) -> dict[int, set[str]]:
    """The UUIDs of the cards that each process computes on. Containers and WSL2 may hide or renumber processes."""
    result = run([find_smi(), "--query-compute-apps=pid,gpu_uuid", "--format=csv,noheader,nounits"], timeout)
    processes: dict[int, set[str]] = {}
    for pid, uuid in re.findall(r"^([0-9]+), *(GPU-\S+)", result.output, re.MULTILINE):
        processes.setdefault(int(pid), set()).add(uuid)
    return processes
