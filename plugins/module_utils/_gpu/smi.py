"""What nvidia-smi says, in two calls however many cards there are."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass, field
from xml.etree import ElementTree

from .._core.process import NOT_STARTED, SYSTEM_PATH, Result, last_lines, run
from .._host.system import MOUNTED_DRIVERS
from .pci import normalise_address


@dataclass
class SmiCard:
    address: str
    device_id: str | None = None
    name: str | None = None
    uuid: str | None = None
    memory_mib: int | None = None
    compute_capability: str | None = None


@dataclass
class SmiReport:
    # ok | missing | timeout | mismatch | no_devices | failed
    outcome: str
    message: str = ""
    driver: str | None = None
    library: str | None = None
    cuda: str | None = None
    cards: dict[str, SmiCard] = field(default_factory=dict)
    lost: set[str] = field(default_factory=set)


def find_smi() -> str:
    folders = [*os.get_exec_path(), SYSTEM_PATH, *MOUNTED_DRIVERS.values()]
    return shutil.which("nvidia-smi", path=":".join(folders)) or "nvidia-smi"


def ask(program: str, timeout: float) -> SmiReport:
    report = parse_report(run([program, "-q", "-x"], timeout))
    if report.cards:
        # Asked apart: old tools reject compute_cap, and one unknown field fails a whole query.
        query = run([program, "--query-gpu=pci.bus_id,compute_cap", "--format=csv,noheader,nounits"], timeout)
        for bus_id, capability in re.findall(r"^(\S+), *([0-9]+\.[0-9]+)\s*$", query.output, re.MULTILINE):
            if card := report.cards.get(normalise_address(bus_id) or ""):
                card.compute_capability = capability
    return report


def parse_report(result: Result) -> SmiReport:
    """Read the answer to `nvidia-smi -q -x`, be it XML, an error, or both."""
    text = result.output
    if result.code is None:
        return SmiReport("timeout", "nvidia-smi did not answer in time")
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
    cards = [_parse_card(element) for element in log.findall("gpu")]
    return SmiReport(
        "ok",
        driver=_version(log, "kmd_version", "driver_version"),
        cuda=_version(log, "cuda_umd_version", "cuda_version"),
        cards={card.address: card for card in cards if card},
    )


def _parse_card(gpu: ElementTree.Element) -> SmiCard | None:
    address = normalise_address(gpu.findtext("pci/pci_bus_id")) or normalise_address(gpu.get("id"))
    if not address:
        return None
    memory = _first(r"^([0-9]{1,9}) MiB$", _value(gpu, "fb_memory_usage/total"))
    device_id = _first(r"^(?:0x)?([0-9a-f]{4})10de$", (_value(gpu, "pci/pci_device_id") or "").lower())
    uuid = _first(r"^(GPU-[\w-]+)$", _value(gpu, "uuid"))
    return SmiCard(address, device_id, _value(gpu, "product_name"), uuid, int(memory) if memory else None)


def _value(element: ElementTree.Element, path: str) -> str | None:
    text = (element.findtext(path) or "").strip()
    missing = re.fullmatch(r"|N/A|\[.*\]|ERR!|Unknown Error|GPU is lost|GPU requires reset", text)
    return None if missing else text


def _version(log: ElementTree.Element, *names: str) -> str | None:
    # Anchored, since from driver 610 a deprecation notice that names another version may follow.
    return next(filter(None, (_first(r"^([0-9]+(?:\.[0-9]+)+)", _value(log, name)) for name in names)), None)


def _first(pattern: str, text: str | None) -> str | None:
    match = re.search(pattern, text or "")
    return match[1] if match else None


def compute_processes(timeout: float) -> dict[int, set[str]]:
    """The UUIDs of the cards that each process computes on. Containers and WSL2 may hide or renumber processes."""
    result = run([find_smi(), "--query-compute-apps=pid,gpu_uuid", "--format=csv,noheader,nounits"], timeout)
    processes: dict[int, set[str]] = {}
    for pid, uuid in re.findall(r"^([0-9]+), *(GPU-\S+)", result.output, re.MULTILINE):
        processes.setdefault(int(pid), set()).add(uuid)
    return processes
