"""Read `nvidia-smi -q -x`, whose element names drift between driver branches."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from .._model.card_parts import Activity, Link, Thermal
from .._model.facts import Card
from .pci import normalise_address

_MISSING = re.compile(r"|N/A|\[.*\]|ERR!|Unknown Error|GPU is lost|GPU requires reset|Requested functionality.*")
_FAULTY = ("ERR!", "Unknown Error", "GPU is lost", "GPU requires reset")


@dataclass
class SmiCard:
    address: str
    device_id: str | None = None
    name: str | None = None
    uuid: str | None = None
    memory_mib: int | None = None
    compute_capability: str | None = None
    broken: bool = False
    windows_driver: bool = False
    details: Card = field(default_factory=Card)
    link: Link = field(default_factory=Link)
    thermal: Thermal = field(default_factory=Thermal)
    activity: Activity = field(default_factory=Activity)
    reserved_mib: int = 0  # by the driver, besides what is used
    process_mib: dict[int, int] = field(default_factory=dict)


def text(element: Element, *paths: str) -> str | None:
    """The first of these elements that has a value."""
    values = ((element.findtext(path) or "").strip() for path in paths)
    return next((value[:200] for value in values if not _MISSING.fullmatch(value)), None)


def _number(element: Element, *paths: str) -> float | None:
    match = re.fullmatch(r"(-?[0-9]{1,9}(?:\.[0-9]+)?) ?(?:C|W|%|MiB|x)?", text(element, *paths) or "")
    return float(match[1]) if match else None


def _whole(element: Element, *paths: str) -> int | None:
    number = _number(element, *paths)
    return None if number is None else int(number)


def _faulty(element: Element, path: str) -> bool:
    return (element.findtext(path) or "").strip("[] \n\t") in _FAULTY


def version(log: Element, *names: str) -> str | None:
    # Anchored, since from driver 610 a deprecation notice that names another version may follow.
    matches = (re.match(r"[0-9]+(\.[0-9]+)+", text(log, name) or "") for name in names)
    return next((match[0] for match in matches if match), None)


def parse_card(gpu: Element) -> SmiCard | None:
    address = normalise_address(gpu.findtext("pci/pci_bus_id")) or normalise_address(gpu.get("id"))
    # From driver 620 the list can hold accelerators that are no GPUs.
    return _read(gpu, address) if address and not (text(gpu, "uuid") or "").startswith("DLA-") else None


def _read(gpu: Element, address: str) -> SmiCard:
    uuid = text(gpu, "uuid") or ""
    device_id = re.fullmatch(r"(?:0x)?([0-9a-f]{4})10de", (text(gpu, "pci/pci_device_id") or "").lower())
    return SmiCard(
        address,
        device_id=device_id[1] if device_id else None,
        name=text(gpu, "product_name"),
        uuid=uuid if re.fullmatch(r"GPU-[\w-]+", uuid) else None,
        memory_mib=_whole(gpu, "fb_memory_usage/total"),
        # Healthy cards print "Unknown Error" for minor fields, so only these count.
        broken=_faulty(gpu, "product_name") or _faulty(gpu, "uuid"),
        windows_driver=text(gpu, "driver_model/current_dm") == "WDDM",
        details={
            "vbios": text(gpu, "vbios_version"),
            "minor": _whole(gpu, "minor_number"),
            "compute_mode": text(gpu, "compute_mode"),
            "mig": {"Enabled": True, "Disabled": False}.get(text(gpu, "mig_mode/current_mig") or ""),
        },
        link=_link(gpu),
        thermal={**_temperatures(gpu), **_cooling(gpu)},
        activity=_activity(gpu),
        reserved_mib=_whole(gpu, "fb_memory_usage/reserved") or 0,
        process_mib={
            pid: mib
            for process in gpu.findall("processes/process_info")
            if (pid := _whole(process, "pid")) and (mib := _whole(process, "used_memory"))
        },
    )


def _link(gpu: Element) -> Link:
    generations, widths = "pci/pci_gpu_link_info/pcie_gen", "pci/pci_gpu_link_info/link_widths"
    return {
        "generation": _whole(gpu, f"{generations}/current_link_gen", f"{generations}/device_current_link_gen"),
        "max_generation": _whole(gpu, f"{generations}/max_link_gen"),
        "card_max_generation": _whole(gpu, f"{generations}/max_device_link_gen"),
        "width": _whole(gpu, f"{widths}/current_link_width"),
        "max_width": _whole(gpu, f"{widths}/max_link_width"),
    }


def _temperatures(gpu: Element) -> Thermal:
    celsius, headroom = _whole(gpu, "temperature/gpu_temp"), _whole(gpu, "temperature/gpu_temp_tlimit")

    def threshold(name: str) -> int | None:
        # Newer cards give headroom, and their thresholds on that scale, where less is hotter.
        relative = _whole(gpu, f"temperature/gpu_temp_{name}_tlimit_threshold")
        if celsius is not None and headroom is not None and relative is not None:
            return celsius + headroom - relative
        return _whole(gpu, f"temperature/gpu_temp_{name}_threshold")

    return {
        "celsius": celsius,
        "limit_celsius": threshold("max_gpu") or threshold("slow"),
        "headroom_celsius": headroom,
        "target_celsius": _whole(gpu, "temperature/gpu_target_temperature"),
        "slowdown_celsius": threshold("slow"),
        "shutdown_celsius": threshold("max"),
        "memory_celsius": _whole(gpu, "temperature/memory_temp"),
        "memory_limit_celsius": _whole(gpu, "temperature/gpu_temp_max_mem_threshold"),
    }


def _cooling(gpu: Element) -> Thermal:
    def watts(*names: str) -> float | None:
        # From driver 610, the limits may be one level further down, under the "GPU Ceiling Power Limit".
        groups = ("gpu_power_readings", "gpu_power_readings/*", "power_readings")
        return _number(gpu, *(f"{group}/{name}" for group in groups for name in names))

    reasons = [*gpu.findall("clocks_event_reasons/*"), *gpu.findall("clocks_throttle_reasons/*")]
    active = [reason.tag.partition("_reason_")[2] for reason in reasons if (reason.text or "").strip() == "Active"]
    return {
        "fan_percent": _whole(gpu, "fan_speed"),
        "fan_error": _faulty(gpu, "fan_speed"),
        "power_watts": watts("power_draw", "instant_power_draw", "average_power_draw"),
        "power_limit_watts": watts("current_power_limit", "enforced_power_limit", "power_limit"),
        "default_power_limit_watts": watts("default_power_limit"),
        "min_power_limit_watts": watts("min_power_limit"),
        "max_power_limit_watts": watts("max_power_limit"),
        "throttle_reasons": [name for name in active if name != "gpu_idle"] if reasons else None,
    }


def _activity(gpu: Element) -> Activity:
    computing = [process for process in gpu.findall("processes/process_info") if "C" in (text(process, "type") or "")]
    return {
        "performance_state": text(gpu, "performance_state"),
        "utilization_percent": _whole(gpu, "utilization/gpu_util"),
        "memory_used_mib": _whole(gpu, "fb_memory_usage/used"),
        "compute_pids": [pid for process in computing if (pid := _whole(process, "pid"))],
    }


def blank_card(address: str) -> SmiCard:
    """The same keys, all unknown, for a card that the driver does not describe."""
    return _read(Element("gpu"), address)
