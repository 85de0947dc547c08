"""Start one llama-server instance from its JSON configuration.

    launcher.py wait CONFIG    as root, before the server: wait for its cards, model files and address
    launcher.py serve CONFIG   as the service's user: become llama-server

Users' text reaches the server through the configuration and exec, so no shell or unit file ever parses it.
"""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

FORMAT = 1
WAIT_SECONDS = 120


def output_of(*argv: str) -> str:
    try:
        return subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=30, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def missing_devices(cards: list[str]) -> list[str]:
    # CUDA loads nvidia-uvm through a setuid helper, which the server's sandbox forbids. So it is done here.
    output_of("modprobe", "nvidia-uvm")
    output_of("nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0")
    listed = output_of("nvidia-smi", "-L")  # as root, this also makes /dev/nvidiaN
    ready = Path("/dev/nvidia-uvm").exists() or Path("/dev/dxg").exists()
    return [card for card in cards if card not in listed] + ([] if ready else ["/dev/nvidia-uvm"])


def missing_parts(config: dict[str, Any]) -> list[str]:
    missing = [file for file in config["files"] if not Path(file).exists()]
    try:
        with socket.socket(socket.AF_INET6 if ":" in config["host"] else socket.AF_INET) as probe:
            probe.bind((config["host"], 0))
    except OSError:
        missing.append(config["host"])
    return missing + (missing_devices(config["cards"]) if config["cards"] else [])


def wait(config: dict[str, Any]) -> None:
    """llama-server tries each once, and at boot the driver, a NAS or a VPN's address can all be late."""
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/lib/wsl/lib"
    deadline = time.monotonic() + WAIT_SECONDS
    while missing := missing_parts(config):
        if time.monotonic() > deadline:
            sys.exit(f"Still missing after {WAIT_SECONDS} s: {', '.join(missing)}")
        time.sleep(2)


def serve(config: dict[str, Any]) -> NoReturn:
    argv = list(config["argv"])
    if key_file := config["api_key_file"]:
        # Given a file without keys, llama-server would answer everyone.
        if not any(line.strip() and not line.startswith("#") for line in Path(key_file).read_text().splitlines()):
            sys.exit(f"{key_file} holds no key. Refusing to serve without authentication.")
        argv += ["--api-key-file", key_file]

    # Tells the role which configuration this process really runs. exec keeps the number and the start time.
    started = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    record = {
        "format": FORMAT,
        "pid": os.getpid(),
        "started": started,
        "stamp": config["stamp"],
        "port": config["port"],
    }
    Path(os.environ["RUNTIME_DIRECTORY"], "process.json").write_text(json.dumps(record))

    cache = os.environ["CACHE_DIRECTORY"]
    os.execve(argv[0], argv, {"HOME": cache, "LLAMA_CACHE": cache, **config["environment"]})


def main() -> None:
    commands = {"wait": wait, "serve": serve}
    if len(sys.argv) != 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    config = json.loads(Path(sys.argv[2]).read_text())
    if config["format"] > FORMAT:
        sys.exit(f"{sys.argv[2]} was written by a newer release of gpufleet.lab. Run its llama_server role.")
    commands[sys.argv[1]](config)


if __name__ == "__main__":
    main()
