"""Faults of built llama.cpp programs."""

from __future__ import annotations

from collections.abc import Iterator

from .._binary.inspection import BinaryInfo
from .._core.versions import dotted, parse_pair, parse_version
from .._cuda.rules import MISCOMPILING
from .._cuda.verdicts import native_architecture
from .._gpu.selection import label
from .findings import Finding
from .situation import Situation


class BinaryResult(BinaryInfo, total=False):
    """One turn of a loop over cuda_binary_info. One that failed has a message, and no verdicts."""

    item: str
    msg: str


def check_binary(binary: BinaryResult, situation: Situation) -> Iterator[Finding]:
    path = str(binary.get("path") or binary.get("item") or "the binary")
    if "verdicts" not in binary:
        cause = str(binary.get("msg") or "It could not be read.")
        yield Finding("binary_unreadable", "warning", path, cause, "Name llama-server itself, or its build folder.")
        return
    cards, driver_cuda = situation.cards, situation.driver.get("cuda")
    or_site = situation.if_site_runs(", or run `make up`")
    known = [(card, pair) for card in cards if (pair := parse_pair(card.get("compute_capability")))]
    wanted = ";".join(native_architecture(pair) for pair in sorted({pair for __, pair in known}))
    rebuild = f'Rebuild in a fresh folder with -DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES="{wanted}"{or_site}.'
    cubins = ", ".join(binary.get("cubins") or []) or "none"
    toolkit = binary.get("built_with") or binary.get("toolkit_at_least")
    if cards and not binary.get("cubins") and not binary.get("ptx"):
        yield Finding("binary_cpu_only", "warning", path, "It holds no CUDA code, so it cannot use the cards.", rebuild)
        return
    for card, pair in known:
        verdict = binary["verdicts"].get(dotted(pair))
        lacks = f"It has no machine code for {label(card)}, compute capability {dotted(pair)} (it has {cubins})"
        if verdict == "no_code":
            yield Finding("binary_lacks_code", "error", path, f"{lacks}, and no PTX that fits it.", rebuild)
        elif verdict == "ptx_too_new":
            why = f"that is from CUDA {toolkit}, and the driver compiles PTX only up to {driver_cuda}"
            cause = f"{lacks}, and its PTX cannot save it: {why}."
            yield Finding("binary_ptx_too_new", "error", path, cause, rebuild)
        elif verdict == "driver_too_old":
            cause = f"It was built with CUDA {toolkit}, a major version above the driver's {driver_cuda}."
            upgrade = ", or upgrade the driver" if situation.driver_can_reach(toolkit) else ""
            upgrade += " on the host" if upgrade and situation.container else ""
            fix = f"Rebuild it with a toolkit that the driver knows{upgrade}{or_site}."
            yield Finding("binary_needs_newer_driver", "error", path, cause, fix)
    version = parse_version(toolkit) or ()
    fixed, fault = MISCOMPILING.get(version[:2], ((), ""))
    if version < fixed:
        which = f"nvcc {toolkit}, which" if len(version) > 2 else f"CUDA {toolkit}, whose nvcc before {dotted(fixed)}"
        fix = f"Rebuild with nvcc {dotted(fixed)} or newer, or with an older release{or_site}."
        yield Finding("binary_miscompiled", "warning", path, f"It was built with {which} {fault}.", fix)
