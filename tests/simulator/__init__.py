"""Simulated NVIDIA cards: a scenario file becomes a sysfs tree, the driver's /proc file and an nvidia-smi."""

import json
import shutil
from pathlib import Path

import yaml

HERE = Path(__file__).parent


def load(name):
    scenario = yaml.safe_load((HERE / "scenarios" / f"{name}.yml").read_text())
    for index, card in enumerate(scenario["cards"]):
        card["uuid"] = f"GPU-{card['device_id']}{index:04d}-0000-4000-8000-000000000000"
    return scenario


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def add_device(root, address, driver=None, **attributes):
    device = root / "sys/bus/pci/devices" / address
    for name, value in attributes.items():
        write(device / name, value)
    if driver:
        (device / "driver").symlink_to(f"../../drivers/{driver}")


def install(scenario, root):
    """Write the host under `root`, and return its nvidia-smi. `driver: None` is a host without one."""
    driver = scenario["driver"]
    for card in scenario["cards"]:
        ids = {"vendor": "0x10de", "device": f"0x{card['device_id']}", "class": card.get("class", "0x030000")}
        add_device(root, card["address"], card.get("kernel_driver", "nvidia" if driver else None), **ids)
        audio = {**ids, "device": "0x228e", "class": "0x040300"}
        add_device(root, card["address"][:-1] + "1", "snd_hda_intel", **audio)
    write(root / "etc/os-release", "\n".join(f'{key}="{value}"' for key, value in scenario["os_release"].items()))
    program = root / "usr/bin/nvidia-smi"
    if driver:
        kind = "Open Kernel Module for x86_64" if driver["flavour"] == "open" else "x86_64 Kernel Module"
        write(root / "proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX {kind}  {driver['version']}  Release")
        write(program.with_suffix(".json"), json.dumps(scenario))
        shutil.copy(HERE / "nvidia_smi.py", program)
        program.chmod(0o755)
    return program
