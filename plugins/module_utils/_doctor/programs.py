"""Faults of built and of running llama.cpp programs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._core.versions import dotted, parse_pair, parse_version
from .._cuda.rules import MISCOMPILING
from .._cuda.verdicts import native_architecture
from .._gpu.selection import Card, label
from .findings import Finding, section

# Gen3 x16 and Gen4 x8 carry 12.6 GB/s, and the next step down half of that.
_FAST_LINK_GB_PER_S = 10


def check_binary(binary: Mapping[str, Any], cards: Sequence[Card], driver_cuda: object) -> Iterator[Finding]:
    """`binary` is a result of cuda_binary_info."""
    path = str(binary.get("path") or binary.get("item") or "the binary")
    if "verdicts" not in binary:
        cause = str(binary.get("msg") or "It could not be read.")
        yield Finding("binary_unreadable", "warning", path, cause, "Name llama-server itself, or its build folder.")
        return
    known = [(card, pair) for card in cards if (pair := parse_pair(card.get("compute_capability")))]
    wanted = ";".join(native_architecture(pair) for pair in sorted({pair for _, pair in known}))
    rebuild = f'Rebuild in a fresh folder with -DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES="{wanted}", or run site.yml.'
    held = ", ".join(binary.get("cubins") or []) or "none"
    toolkit = binary.get("built_with") or binary.get("toolkit_at_least")
    if cards and not binary.get("cubins") and not binary.get("ptx"):
        yield Finding("binary_cpu_only", "warning", path, "It holds no CUDA code, so it cannot use the cards.", rebuild)
        return
    for card, pair in known:
        verdict = binary["verdicts"].get(dotted(pair))
        lacks = f"It has no machine code for {label(card)}, compute capability {dotted(pair)} (it has {held})"
        if verdict == "no_code":
            yield Finding("binary_lacks_code", "error", path, f"{lacks}, and no PTX that fits it.", rebuild)
        elif verdict == "ptx_too_new":
            why = f"that is from CUDA {toolkit}, and the driver compiles PTX only up to {driver_cuda}"
            cause = f"{lacks}, and its PTX cannot save it: {why}."
            yield Finding("binary_ptx_too_new", "error", path, cause, rebuild)
        elif verdict == "driver_too_old":
            cause = f"It was built with CUDA {toolkit}, a major version above the driver's {driver_cuda}."
            yield Finding("binary_needs_newer_driver", "error", path, cause, "Upgrade the driver, or run site.yml.")
    version = parse_version(toolkit) or ()
    fixed, fault = MISCOMPILING.get(version[:2], ((), ""))
    if version < fixed:
        which = f"nvcc {toolkit}, which" if len(version) > 2 else f"CUDA {toolkit}, whose nvcc before {dotted(fixed)}"
        fix = f"Rebuild with nvcc {dotted(fixed)} or newer, or with an older release, or run site.yml."
        yield Finding("binary_miscompiled", "warning", path, f"It was built with {which} {fault}.", fix)


def check_server(server: Mapping[str, Any], cards: Sequence[Card]) -> Iterator[Finding]:
    subject = f"llama-server (pid {server.get('pid')})"
    if cards and server.get("wants_gpu") and server.get("cuda_build") and server.get("on_gpu") is False:
        cause = "It reports good health but runs on the CPU, as happens when CUDA is not ready at its start."
        fix = "Restart it with --device CUDA0, and have its unit wait for /dev/nvidia-uvm. site.yml's units do both."
        yield Finding("server_on_cpu", "error", subject, cause, fix)
    by_index = re.fullmatch(r"[0-9]+(, ?[0-9]+)*", server.get("visible_devices") or "")
    if by_index and server.get("device_order") != "PCI_BUS_ID" and len({card.get("name") for card in cards}) > 1:
        cause = "It picks cards by index, and CUDA numbers unlike cards by speed where nvidia-smi goes by address."
        fix = "Put UUIDs from `nvidia-smi -L` in CUDA_VISIBLE_DEVICES, and set CUDA_DEVICE_ORDER=PCI_BUS_ID."
        yield Finding("server_picks_by_index", "warning", subject, cause, fix)
    if server.get("tensor_split") == "set":
        yield from _check_tensor_split(subject, _cards_of(server, cards))


def _cards_of(server: Mapping[str, Any], cards: Sequence[Card]) -> list[Card]:
    """Empty where its card numbers could mean any of them."""
    if (visible := server.get("visible_devices")) is None:
        return list(cards)
    names = [name.strip() for name in visible.split(",") if name.strip()]
    if not all(name.isdigit() for name in names):
        return [card for card in cards if (card.get("uuid") or "").startswith(tuple(names))]
    in_order = server.get("device_order") == "PCI_BUS_ID" or len({card.get("name") for card in cards}) == 1
    return [card for index, card in enumerate(cards) if str(index) in names and (in_order or len(names) >= len(cards))]


def _check_tensor_split(subject: str, cards: Sequence[Card]) -> Iterator[Finding]:
    speeds = {label(card): speed for card in cards if (speed := section(card, "link").get("usable_gb_per_s"))}
    if len(cards) > 1 and speeds and min(speeds.values()) < _FAST_LINK_GB_PER_S:
        slowest = min(speeds, key=speeds.__getitem__)
        cause = (
            f"Tensor split makes its cards exchange data in every layer, and the link of {slowest} carries about "
            f"{speeds[slowest]} GB/s, so prompts may be read several times slower than with layer split."
        )
        fix = "Take out split-mode, and run tune.yml, which measures both for the length of your requests."
        yield Finding("tensor_split_slow_link", "warning", subject, cause, fix)
