"""Everything in `ansible_facts.gpu`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._cuda.discovery import find_compilers, find_toolkits
from .._host.system import TOOLS, find_tool, glibc_version, read_host
from . import smi
from .cards import describe_cards
from .driver import read_driver


def gather(
    root: Path, nvidia_smi: str | None, toolkit_paths: Sequence[str], timeout: float
) -> tuple[dict[str, Any], list[str]]:
    """The facts, and warnings about what could not be read."""
    host = read_host(root)
    report = smi.ask(nvidia_smi or smi.find_smi(), timeout)
    driver = read_driver(root, host["kernel"], report, timeout)
    cards = describe_cards(root, report, driver, host["container"])
    toolkits, nvcc_on_path, warnings = find_toolkits(toolkit_paths, timeout)
    if driver["state"] in ("mismatch", "unresponsive"):
        warnings.append(f"The NVIDIA driver gave no details of the cards: {driver['reason']}.")
    facts = {
        "cards": cards,
        "driver": driver,
        "toolkits": toolkits,
        "nvcc_on_path": nvcc_on_path,
        "compilers": find_compilers(timeout),
        "glibc": glibc_version(),
        "host": host,
        "tools": {name: find_tool(name) for name in TOOLS},
    }
    return facts, warnings
