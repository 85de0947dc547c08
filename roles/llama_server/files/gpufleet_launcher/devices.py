"""Wait for what llama-server tries only once. At boot the driver, a NAS or a VPN's address can all be late."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

WAIT_SECONDS = 120


def _output_of(*argv: str) -> str:
    try:
        return subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=30, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _missing_devices(cards: Sequence[str]) -> list[str]:
    # CUDA loads nvidia-uvm through a setuid helper, which the server's sandbox forbids. So it is done here.
    _output_of("modprobe", "nvidia-uvm")
    _output_of("nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0")
    listed = _output_of("nvidia-smi", "-L")  # as root, this also makes /dev/nvidiaN
    ready = Path("/dev/nvidia-uvm").exists() or Path("/dev/dxg").exists()
    return [card for card in cards if card not in listed] + ([] if ready else ["/dev/nvidia-uvm"])


def _missing_parts(files: Sequence[str], address: str, cards: Sequence[str]) -> list[str]:
    missing = [file for file in files if not Path(file).exists()]
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            probe.bind((address, 0))
    except OSError:
        missing.append(address)
    return missing + (_missing_devices(cards) if cards else [])


def await_parts(files: Sequence[str], address: str, cards: Sequence[str]) -> None:
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/lib/wsl/lib"
    deadline = time.monotonic() + WAIT_SECONDS
    while missing := _missing_parts(files, address, cards):
        if time.monotonic() > deadline:
            sys.exit(f"Still missing after {WAIT_SECONDS} s: {', '.join(missing)}")
        time.sleep(2)
