"""Join what the PCI bus and the driver each say about a card."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .devices import capability_of
from .pci import PciCard, database_name, read_cards
from .smi import SmiCard, SmiReport

_PASSTHROUGH_DRIVERS = ("vfio-pci", "pci-stub", "pciback")


def describe_cards(root: Path, smi: SmiReport, driver: dict[str, Any], container: str | None) -> list[dict[str, Any]]:
    on_bus = {card.address: card for card in read_cards(root)}
    cards = []
    # WSL2 and some sandboxes show a card to nvidia-smi that is on no visible bus.
    for address in sorted({*on_bus, *smi.cards, *smi.lost}):
        pci = on_bus.get(address, PciCard(address, None, None))
        seen = smi.cards.get(address, SmiCard(address))
        state, reason = _state(pci, smi, driver, container)
        device_id = pci.device_id or seen.device_id
        values = {
            "device_id": device_id,
            "name": seen.name or database_name(root, device_id),
            "uuid": seen.uuid,
            "compute_capability": seen.compute_capability or capability_of(device_id),
            "memory_mib": seen.memory_mib,
        }
        unknown = {key: reason or "the driver does not report it" for key, value in values.items() if value is None}
        common = {"address": address, "kernel_driver": pci.kernel_driver, "state": state, "reason": reason}
        cards.append({**common, **values, "unknown": unknown})
    return cards


def _state(pci: PciCard, smi: SmiReport, driver: dict[str, Any], container: str | None) -> tuple[str, str | None]:
    if pci.kernel_driver in _PASSTHROUGH_DRIVERS:
        return "passthrough", f"it is bound to {pci.kernel_driver}, for a virtual machine"
    if pci.address in smi.lost:
        return "lost", "the driver can no longer reach it"
    if pci.address in smi.cards:
        return ("ok", None) if smi.cards[pci.address].uuid else ("lost", "the driver cannot read its UUID")
    if pci.kernel_driver not in (None, "nvidia"):
        return "no_driver", f"it is bound to {pci.kernel_driver}, not to NVIDIA's driver"
    if driver["state"] != "ok":
        return "no_driver", driver["reason"]
    if container and smi.cards:
        return "passthrough", "it belongs to the container's host, and was not given to this container"
    if smi.lost and not smi.cards:
        return "no_driver", "nvidia-smi stops at a lost card before it reaches this one"
    return "no_driver", "the driver did not bring it up; the kernel log (dmesg | grep NVRM) says why"
