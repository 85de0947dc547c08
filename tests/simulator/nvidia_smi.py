#!/usr/bin/env -S python3 -S
"""A simulated nvidia-smi. It answers from the scenario beside it, whose `fault` key can break it."""

import contextlib
import json
import re
import sys
import time
from html import escape
from pathlib import Path

SCENARIO = json.loads(Path(__file__).with_suffix(".json").read_text())
CARDS = [card for card in SCENARIO["cards"] if card.get("kernel_driver", "nvidia") == "nvidia" and not card.get("lost")]


def bus_id(card):
    return f"0000{card['address']}".upper()


def elements(**children):
    return "".join(
        f"<{tag}>{elements(**value) if isinstance(value, dict) else escape(str(value), False)}</{tag}>"
        for tag, value in children.items()
    )


def temperature(card):
    now, limit = card["celsius"], card["limit"]
    readings = {"gpu_temp": "Unknown Error" if now is None else f"{now} C"}
    if card.get("headroom"):
        relative = {"max_gpu": 0, "slow": -2, "max": -7}
        thresholds = {f"gpu_temp_{name}_tlimit_threshold": f"{degrees} C" for name, degrees in relative.items()}
        return {**readings, "gpu_temp_tlimit": f"{limit - now} C", **thresholds}
    memory = {"memory_temp": f"{card.get('memory_celsius', 'N/A')} C", "gpu_temp_max_mem_threshold": "95 C"}
    return {
        **readings,
        **memory,
        "gpu_temp_max_gpu_threshold": f"{limit} C",
        "gpu_temp_slow_threshold": f"{limit + 2} C",
    }


def describe(card):
    link, busy = card["link"], card.get("busy")
    generations = {"current_link_gen": link["generation"], "max_device_link_gen": link["card_generation"]}
    generations["max_link_gen"] = min(link["card_generation"], link["slot_generation"])
    widths = {"current_link_width": f"{link['width']}x", "max_link_width": f"{link['card_width']}x"}
    return elements(
        product_name=card["name"],
        uuid=card["uuid"],
        minor_number=SCENARIO["cards"].index(card),
        vbios_version=card.get("vbios", "N/A"),
        pci={
            "pci_device_id": f"{card['device_id'].upper()}10DE",
            "pci_bus_id": bus_id(card),
            "pci_gpu_link_info": {"pcie_gen": generations, "link_widths": widths},
        },
        fan_speed=card.get("fan", "35 %"),
        performance_state="P2" if busy else "P8",
        clocks_event_reasons={f"clocks_event_reason_{name}": "Active" for name in card.get("throttle", ["gpu_idle"])},
        fb_memory_usage={"total": f"{card['memory_mib']} MiB", "used": f"{card.get('used_mib', 1)} MiB"},
        utilization={"gpu_util": f"{97 if busy else 0} %"},
        temperature=temperature(card),
        gpu_power_readings={
            "instant_power_draw": f"{card['watts'] * (0.9 if busy else 0.08):.2f} W",
            **{f"{kind}_power_limit": f"{card['watts']}.00 W" for kind in ("current", "default", "max")},
            "min_power_limit": f"{card['watts'] // 2}.00 W",
        },
        processes={"process_info": {"pid": 4242, "type": "C"}} if busy else {},
    )


def xml():
    cards = "".join(f'<gpu id="{bus_id(card)}">{describe(card)}</gpu>' for card in CARDS)
    versions = elements(driver_version=SCENARIO["driver"]["version"], cuda_version=SCENARIO["driver"]["cuda"])
    return f'<?xml version="1.0" ?>\n<nvidia_smi_log>{versions}{cards}</nvidia_smi_log>'


def compute_apps():
    """A process is on the cards that it was pinned to, once it has loaded the simulated backend."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if re.search("simulated-cuda|libggml-cuda", (process / "maps").read_text()):
                environment = (process / "environ").read_text()
                yield from (f"{process.name}, {card['uuid']}" for card in CARDS if card["uuid"] in environment)


def follow_packages():
    """Where the driver comes from packages, its state is that of the host's files."""
    files = [*Path("/usr/lib").glob("*/libnvidia-ml.so.*.*"), *Path("/usr/lib").glob("*/nvidia/*/libnvidia-ml.so.*.*")]
    if not files:
        sys.exit("NVIDIA-SMI couldn't find libnvidia-ml.so library in your system.")
    (library,) = {path.name.partition(".so.")[2] for path in files}
    module = Path("/proc/driver/nvidia/version")
    loaded = module.read_text().split()[-2] if module.exists() else None
    cuda = {"470": "11.4", "535": "12.2", "570": "12.8", "580": "13.0", "595": "13.2", "610": "13.3", "620": "13.5"}
    SCENARIO["driver"] = {"version": library, "cuda": cuda[library[:3]]}
    SCENARIO["fault"] = "not_loaded" if not loaded else "mismatch" if loaded != library else None


def main(words):
    if SCENARIO.get("packaged"):
        follow_packages()
    with contextlib.suppress(PermissionError), Path(__file__).with_suffix(".calls").open("a") as calls:
        print(*words, file=calls)
    fault = SCENARIO.get("fault")
    if fault == "hang":
        time.sleep(600)
    while fault == "endless":
        print("x" * 1_000_000)
    if fault == "not_loaded":
        print("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.")
        return 9
    if fault == "mismatch":
        print("Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 610.43")
        return 18
    for index, card in enumerate(SCENARIO["cards"]):
        if card.get("lost") and "-i" not in words:
            print(f"Unable to determine the device handle for GPU{index}: {card['address'].upper()}: Unknown Error")
            if fault == "stops_at_lost_card":
                return 15
    if not CARDS:
        print("No devices were found")
        return 6
    if words[:2] == ["-q", "-x"]:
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
