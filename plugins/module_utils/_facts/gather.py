"""Everything in `ansible_facts.gpu`. Each collector runs on its own, so that one that breaks hides no other."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from .._build.machine import cpu_flags
from .._cooling.state import read_facts as read_cooling
from .._core import paths
from .._core.errors import FleetError
from .._core.files import read_text
from .._cuda.discovery import find_compilers, find_toolkits
from .._gpu import access, bus, kernel_log, link, log_text, oom, pci, smi, surroundings
from .._gpu.cards import describe_cards, is_loaded
from .._gpu.driver import read_driver
from .._gpu.selection import named
from .._host import kernels
from .._host.system import TOOLS, find_tool, glibc_version, read_host
from .._model.card_parts import Link
from .._model.facts import Card, Cmp90hxDriver, DkmsEntry, Driver, Facts, Host, HostUnlock
from .._unlock import boot, cmp90hx, status
from .._unlock import log as unlock_log
from .instances import read_footprints
from .servers import read_servers

T = TypeVar("T")

ARGUMENTS: dict[str, Any] = {
    "root": {"type": "path", "default": "/"},
    "nvidia_smi": {"type": "path"},
    "kernel_log": {"type": "path"},
    "toolkit_paths": {"type": "list", "elements": "path", "default": []},
    "expected_links": {"type": "dict", "default": {}},
    "timeout": {"type": "float", "default": 20},
}
_BUILT_SERVER = paths.BUILDS / "current/bin/llama-server"
_GATEWAY = (paths.GATEWAY_CONFIG, paths.GATEWAY_UNIT)
_NO_LINK = Link(generation=None, max_generation=None, width=None, max_width=None, expected=None, state="unknown")


@dataclass
class Gatherer:
    root: Path = Path("/")
    nvidia_smi: str | None = None
    kernel_log: str | None = None
    toolkit_paths: Sequence[str] = ()
    expected_links: Mapping[str, object] = field(default_factory=dict)
    timeout: float = 20
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_arguments(cls, params: Mapping[str, Any]) -> Gatherer:
        if not Path(params["root"]).is_dir():
            raise FleetError(f"root: {params['root']} is not a folder. Leave it out to read the running system.")
        if params["timeout"] <= 0:
            raise FleetError("timeout must be more than 0 seconds.")
        return cls(**{**{name: params[name] for name in ARGUMENTS}, "root": Path(params["root"])})

    def _try(self, subject: str, collect: Callable[[], T], fallback: object) -> T:
        try:
            return collect()
        except Exception as error:
            self.warnings.append(f"Could not read {subject}: {type(error).__name__}: {error}")
            return cast(T, fallback)

    def gather(self) -> Facts:
        # These take about as long as nvidia-smi, and need nothing of it.
        with ThreadPoolExecutor(1) as beside:
            dkms = beside.submit(self._try, "DKMS", partial(kernels.read_dkms, self.timeout), None)
            software = beside.submit(self._software)
            return {**self._cards_and_services(dkms.result), **software.result()}

    def _cards_and_services(self, dkms: Callable[[], list[DkmsEntry] | None]) -> Facts:
        root, timeout = self.root, self.timeout
        expected, host = link.read_expectations(self.expected_links), read_host(root)
        unsure = {"installed": False, "starting": False, "hands_off": True}
        pwner = self._try("the CMP 90HX driver", partial(cmp90hx.read_state, root, host["kernel"], timeout), unsure)
        on_bus = self._try("the PCI bus", partial(pci.read_cards, root), [])
        report = self._ask_smi(pwner["hands_off"], [card.address for card in on_bus])
        if any(card.windows_driver for card in report.cards.values()):
            host["container"] = "wsl2"
        # After nvidia-smi, which may be the first to make the driver start a card, and to log why it cannot.
        log = log_text.read_log(self.kernel_log, timeout)
        host["jetson"] = surroundings.read_jetson(root, report.without_address)
        host["sleeps"] = surroundings.count_sleeps(root, log)
        host["oom_kills"] = None if log is None else oom.killed_servers(log)
        flags = cpu_flags(read_text(root / "proc/cpuinfo") or "")
        # Only x86 has these flags, and every x86_64 has SSE2.
        host["virtual"], host["avx"] = (flag in flags if "sse2" in flags else None for flag in ("hypervisor", "avx"))

        driver = read_driver(root, host["kernel"], report, timeout)
        driver |= self._driver_context(host, log, dkms())
        if driver["state"] in ("mismatch", "unresponsive"):
            self.warnings.append(f"The NVIDIA driver gave no details of the cards: {report.message}.")
        cards = describe_cards(root, on_bus, report, driver, host["container"])
        self._add_links(cards, report, expected)
        self._add_buses(cards, log)
        settings = self._add_unlocks(cards, log or "", pwner)

        pids = [pid for card in report.cards.values() for pid in card.activity["compute_pids"]]
        servers = self._try("the running servers", partial(read_servers, root, pids), [])
        ours = [name for server in servers if (name := server["instance"])]
        return {
            "cards": cards,
            "driver": driver,
            "unlock": {**settings, "cmp90hx": pwner},
            "servers": servers,
            "build": str(server.resolve()) if os.access(server := paths.under(root, _BUILT_SERVER), os.F_OK) else None,
            "cooling": self._try("the cooling governor", partial(read_cooling, root), None),
            "services": {
                "instances": sorted(file.stem for file in paths.under(root, paths.SERVER_CONFIG).glob("[!_]*.json")),
                "running": self._try("the instances' records", partial(read_footprints, root, ours), {}),
                "gateway": any(os.access(paths.under(root, path), os.F_OK) for path in _GATEWAY),
            },
            "host": host,
        }

    def _ask_smi(self, hands_off: bool, addresses: list[str]) -> smi.SmiReport:
        if hands_off:
            return smi.SmiReport("skipped", "nvidia-smi was not run, since the CMP 90HX driver is not up yet")
        ask = partial(smi.ask, self.nvidia_smi or smi.find_smi(), self.timeout, addresses)
        return self._try("nvidia-smi", ask, smi.SmiReport("failed", "nvidia-smi's answer could not be read"))

    def _driver_context(self, host: Host, log: str | None, dkms: list[DkmsEntry] | None) -> Driver:
        ours, root = host["container"] is None, self.root
        return {
            "ours": ours,
            "dkms": dkms,
            "kernels": self._try("the kernels", partial(kernels.read_kernels, root, host["kernel"], dkms), []),
            "kernel_compiler": kernels.kernel_compiler(root),
            "secure_boot": self._try("Secure Boot", partial(kernels.secure_boot, root), None),
            "nouveau_loaded": (root / "sys/module/nouveau").is_dir(),
            "xid_events": None if log is None else kernel_log.xid_events(log),
            "complaints": None if log is None else kernel_log.driver_complaints(log),
            "device_files": self._try("the device files", partial(surroundings.read_device_files, root), None),
            "closed_devices": self._try("the devices' owners", partial(access.read_closed_devices, root), None),
            "parameters": surroundings.read_parameters(root),
            "from_run_file": os.access(root / "usr/bin/nvidia-uninstall", os.F_OK),
        }

    def _add_buses(self, cards: list[Card], log: str | None) -> None:
        logged = bus.read_bus_log(log) if cards and log is not None else None
        for card in cards:
            describe = partial(bus.describe_bus, self.root, card["address"], logged)
            card["bus"] = self._try(f"the bus of {card['address']}", describe, None)
            for key in (key for key, value in (card["bus"] or {}).items() if value is None):
                why = "the kernel log cannot be read" if log is None else "the kernel does not report it"
                card["unknown"][f"bus.{key}"] = why

    def _add_links(self, cards: list[Card], report: smi.SmiReport, expected: Mapping[str, Mapping[str, int]]) -> None:
        def describe(card: Card) -> Link:
            reported = report.cards[card["address"]].link if card["address"] in report.cards else {}
            wanted = {
                key: value for name in expected if card in named(cards, name) for key, value in expected[name].items()
            }
            return link.describe_link(link.read_hops(self.root, card["address"]), reported, is_loaded(card), wanted)

        for card in cards:
            card["link"] = self._try(f"the link of {card['address']}", partial(describe, card), _NO_LINK.copy())
            if card["link"]["state"] == "unknown":
                card["unknown"]["link"] = card["reason"] or "neither the driver nor sysfs reports it"
        if strays := [name for name in expected if not named(cards, name)]:
            self.warnings.append(f"gpufleet_expected_links names no card of this host: {', '.join(strays)}.")

    def _add_unlocks(self, cards: list[Card], log: str, pwner: Cmp90hxDriver) -> HostUnlock:
        nothing = HostUnlock(module_loaded=None, active=None, configured=None)
        settings = self._try("the boot files", partial(boot.read_settings, self.root), nothing)
        verify = partial(cmp90hx.verified_cards, self.root, pwner, self.timeout)
        logged = self._try("the unlock log", partial(unlock_log.verdicts, log), {})
        evidence = status.UnlockEvidence(
            self.root, settings, logged, pwner, self._try("the CMP verifier", verify, None)
        )
        for card in cards:
            unknown = {"state": "unknown", "evidence": None, "reason": "it could not be read"}
            card["unlock"] = self._try("an unlock status", partial(status.describe_unlock, card, evidence), unknown)
        return settings

    def _software(self) -> Facts:
        find = partial(find_toolkits, self.toolkit_paths, self.timeout)
        toolkits, nvcc_on_path, warnings = self._try("the toolkits", find, ([], None, []))
        self.warnings += warnings
        return {
            "toolkits": toolkits,
            "nvcc_on_path": nvcc_on_path,
            "compilers": self._try("the compilers", partial(find_compilers, self.timeout), []),
            "glibc": glibc_version(),
            "tools": {name: find_tool(name) for name in TOOLS},
        }
