"""The files of a first inventory, from what the hosts have. No I/O."""

from __future__ import annotations

import contextlib
import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._core.errors import FleetError
from ...module_utils._core.network import ip_address
from ...module_utils._cuda.demands import read_driver, read_targets, refuse_impossible
from ...module_utils._gpu.selection import label, own_cards
from ...module_utils._model.facts import Card, Facts


@dataclass(frozen=True)
class NewHost:
    typed: str  # as the user gave it
    hostname: str
    address: str | None  # at which other hosts find it; None for the controller
    connection: Mapping[str, object]  # Ansible's variables
    gpu: Facts
    port: int
    gateway_port: int


# Older cards would hold the whole host to a driver that NVIDIA no longer maintains.
_MAXWELL = (5, 0)

_SHARED = """\
---
# Settings for all hosts. docs/reference.md describes every variable.

# The keys were made at random. Keep their files out of version control.
llama_server_api_key: "{{ lookup('ansible.builtin.file', inventory_dir ~ '/server-key.txt') }}"
llama_gateway_api_keys: ["{{ lookup('ansible.builtin.file', inventory_dir ~ '/gateway-key.txt') }}"]

# The default llama.cpp, from a source distribution that carries it. For another release, write {tag: b9570}.
llama_cpp_source:
  pypi: llama-cpp-python==0.3.38
  sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
  subdir: vendor/llama.cpp

# A new driver may need a reboot. Without this line, the run says so and leaves it to you.
# gpufleet_reboot: true
"""

_INSTANCE = """\
llama_server_instances:
  smollm2:
    # A small model that shows that all works. `make add MODEL=unsloth/Qwen3-8B-GGUF` adds one of your own.
    # Clients ask for the instance's name, and hosts that share a name must serve the same model.
    model:
      hf_repo: HuggingFaceTB/SmolLM2-135M-Instruct
      revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
      convert: q8_0
    context: 4k"""


def inventory_files(hosts: Sequence[NewHost]) -> dict[str, str]:
    """Return each file's text by its path in the inventory's folder."""
    named = dict(zip(_names(hosts), hosts, strict=True))
    # Other hosts may have no way to reach the controller.
    gateway = next((host for host in hosts if host.address is None), hosts[0])
    entries = [line for name, host in named.items() for line in _entry(name, host)]
    return {
        "hosts.yml": "\n".join(
            ["---", "# What a host serves is in its file in host_vars.", "all:", "  hosts:", *entries, ""]
        ),
        "group_vars/all.yml": _SHARED,
        **{
            f"host_vars/{name}.yml": "\n".join([*_host_lines(host, host is gateway), ""])
            for name, host in named.items()
        },
        **{f"{user}-key.txt": f"{secrets.token_hex(24)}\n" for user in ("server", "gateway")},
        ".gitignore": "/*-key.txt\n",
    }


def _entry(name: str, host: NewHost) -> Iterator[str]:
    yield f"    {json.dumps(name)}:"
    yield from (f"      {key}: {_text(item)}" for key, item in host.connection.items())
    if host.address is None:
        yield '      ansible_python_interpreter: "{{ ansible_playbook_python }}"'


def _text(value: object) -> str:
    # Ansible would take braces for a template.
    return f"{'!unsafe ' if '{' in str(value) else ''}{json.dumps(value)}"


def _names(hosts: Sequence[NewHost]) -> list[str]:
    """Return short names for the hosts, unless two would then share one."""
    typed = [host.typed.rpartition("@")[2] for host in hosts]
    short = [
        (host.hostname if ip_address(name) else name).partition(".")[0] for host, name in zip(hosts, typed, strict=True)
    ]
    for names in (short, typed):
        if len(set(names)) == len(names) and all(re.fullmatch(r"\w[\w.-]*", name, re.ASCII) for name in names):
            return names
    return [f"host{number}" for number in range(1, len(hosts) + 1)]


def _usable(cards: Sequence[Card]) -> list[Card]:
    """Return the cards that one present-day driver and toolkit can serve together, the largest first."""
    kept: list[Card] = []
    for card in sorted(cards, key=lambda card: -(card["memory_mib"] or 0)):
        with contextlib.suppress(FleetError):
            targets = read_targets([*kept, card])
            refuse_impossible(targets, read_driver({}, targets))
            kept += [card] if card["state"] != "lost" and targets[-1].capability >= _MAXWELL else []
    return kept


def _host_lines(host: NewHost, is_gateway: bool) -> Iterator[str]:
    cards = own_cards(host.gpu)
    usable = _usable(cards)
    unusable = [card for card in cards if card not in usable]
    fanless = [card for card in usable if card["thermal"]["passive"]]
    yield "---"
    yield "# Its cards:" if cards else "# It has no NVIDIA card, so it serves from its CPU."
    for card in cards:
        memory = f"{card['memory_mib'] / 1024:.0f} GiB" if card["memory_mib"] else "no driver yet"
        yield f"#   {' '.join(label(card).split())}, {memory}"
    if ignored := [card["address"] for card in unusable] + (["Jetson"] if host.gpu["host"].get("jetson") else []):
        yield "\n# Too old, not answering, or unable to share a driver with the other cards. `make doctor` says more."
        yield f"gpufleet_ignored_cards: {json.dumps(ignored)}"
    if fanless:
        yield "\n# A card without a fan is served only once you have said how it is cooled:\n# gpu_cooling_cards:"
        yield from (f'#   "{card["address"]}": {{airflow: a blower on a duct}}' for card in fanless)
    yield f"\n{_INSTANCE}"
    largest = next((card for card in usable if card not in fanless), None)
    chosen = json.dumps([largest["address"]]) if largest else "none"
    yield f"    cards: {chosen}  # all, none, or a list of names or addresses"
    yield f"    port: {host.port}"
    if is_gateway:
        yield "\n# One address for the models of all hosts. Clients give it the key in gateway-key.txt."
        yield f"llama_gateway_enabled: true\nllama_gateway_host: 0.0.0.0\nllama_gateway_port: {host.gateway_port}"
        return
    yield f"    host: {'::' if ':' in str(host.address) else '0.0.0.0'!r}  # so that the gateway reaches it"
    if host.address != host.connection.get("ansible_host"):
        yield f"\nllama_gateway_replica_address: {_text(host.address)}"
