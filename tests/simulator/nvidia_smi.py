#!/usr/bin/env python3
"""A simulated nvidia-smi. It answers from the scenario beside it, whose `fault` key can break it."""

import contextlib
import json
import sys
import time
from pathlib import Path
from xml.sax.saxutils import escape

SCENARIO = json.loads(Path(__file__).with_suffix(".json").read_text())
CARDS = [card for card in SCENARIO["cards"] if card.get("kernel_driver", "nvidia") == "nvidia" and not card.get("lost")]


def bus_id(card):
    return f"0000{card['address']}".upper()


def xml():
    cards = "".join(
        f'<gpu id="{bus_id(card)}"><product_name>{escape(card["name"])}</product_name><uuid>{card["uuid"]}</uuid>'
        f"<pci><pci_device_id>{card['device_id'].upper()}10DE</pci_device_id><pci_bus_id>{bus_id(card)}</pci_bus_id>"
        f"</pci><fb_memory_usage><total>{card['memory_mib']} MiB</total></fb_memory_usage></gpu>"
        for card in CARDS
    )
    driver = SCENARIO["driver"]
    versions = f"<driver_version>{driver['version']}</driver_version><cuda_version>{driver['cuda']}</cuda_version>"
    return f'<?xml version="1.0" ?>\n<nvidia_smi_log>{versions}{cards}</nvidia_smi_log>'


def compute_apps():
    """A process is on the cards that it was pinned to, once it has loaded the simulated backend."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if "simulated-cuda" in (process / "maps").read_text():
                environment = (process / "environ").read_text()
                yield from (f"{process.name}, {card['uuid']}" for card in CARDS if card["uuid"] in environment)


def main(words):
    with Path(__file__).with_suffix(".calls").open("a") as calls:
        print(*words, file=calls)
    fault = SCENARIO.get("fault")
    if fault == "hang":
        time.sleep(600)
    if fault == "mismatch":
        print("Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 610.43")
        return 18
    for index, card in enumerate(SCENARIO["cards"]):
        if card.get("lost"):
            print(f"Unable to determine the device handle for GPU{index}: {card['address'].upper()}: Unknown Error")
    if words == ["-q", "-x"]:
        print(xml()[:200] if fault == "truncated" else xml())
    elif words == ["-L"]:
        print("\n".join(f"GPU {index}: {card['name']} (UUID: {card['uuid']})" for index, card in enumerate(CARDS)))
    elif words[0] == "--query-compute-apps=pid,gpu_uuid":
        print("\n".join(compute_apps()))
    elif words[0] == "--query-gpu=pci.bus_id,compute_cap" and fault != "old_tool":
        print("\n".join(f"{bus_id(card)}, {card['capability']}" for card in CARDS))
    else:
        print(f'Field "{words[0].rpartition(",")[2]}" is not a valid field to query.')
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
