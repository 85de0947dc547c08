"""Faults of running llama-servers, ours or started by hand."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .._build.attention import CMAKE_OPTION
from .._gpu.selection import label, own_cards
from .._llama.cache_types import CPU_ATTENTION, NO_CUDA_ATTENTION, USE_Q4_0, missing_kernel, option_with
from .._model.facts import Card, ServerProcess
from .container import check_devices, on_the_host
from .findings import Finding, section
from .situation import Situation, is_down
from .sleep import RELOAD_UVM, lasting_fix

# Gen3 x16 and Gen4 x8 carry 12.6 GB/s, and the next step down half of that.
_FAST_LINK_GB_PER_S = 10


def check_server(server: ServerProcess, situation: Situation) -> Iterator[Finding]:
    subject = f"llama-server (pid {server.get('pid')})"
    if situation.cards and server.get("wants_gpu") and server.get("cuda_build") and server.get("on_gpu") is False:
        why, fix = _why_on_cpu(situation)
        yield Finding("server_on_cpu", "error", subject, f"It reports good health but runs on the CPU{why}", fix)
    # CUDA counts a card that the inventory ignores, too.
    counted = own_cards(situation.gpu) if situation.cards else []
    if options := _unpinned_options(server, counted):
        cause = (
            f"It picks cards by index, in {' and '.join(options)}, and CUDA numbers unlike cards by speed where "
            "nvidia-smi goes by address."
        )
        fix = "Put UUIDs from `nvidia-smi -L` in CUDA_VISIBLE_DEVICES, and set CUDA_DEVICE_ORDER=PCI_BUS_ID."
        yield Finding("server_picks_by_index", "warning", subject, cause, fix)
    # An instance uses them where it can, and its status says why not.
    if server.get("unused_prediction_layers") and not server.get("instance"):
        cause = "Its model has layers that predict several tokens at once, and they are not used."
        fix = "Add --spec-type draft-mtp, which can make it write faster."
        yield Finding("prediction_layers_unused", "note", subject, cause, fix)
    if server.get("wants_gpu") and server.get("on_gpu"):
        yield from _check_cache_types(subject, server)
    if server.get("tensor_split") == "set":
        cards = [card for card in _cards_of(server, counted) if card in situation.cards]
        yield from _check_tensor_split(subject, cards, is_ours=bool(server.get("instance")))


def _check_cache_types(subject: str, server: ServerProcess) -> Iterator[Finding]:
    if NO_CUDA_ATTENTION in (server.get("cache_types") or ""):
        yield Finding("cache_type_on_cpu", "warning", subject, f"{CPU_ATTENTION}.", USE_Q4_0)
    if missing := server.get("missing_kernel"):
        value = option_with(missing["pair"], missing["compiled"])
        fix = f"Build it again with -D{CMAKE_OPTION}={value}."
        if server.get("instance"):
            fix = f"Add {CMAKE_OPTION}: '{value}' to llama_cpp_cmake_options or its named build's, and run `make up`."
        yield Finding(
            "cache_kernel_missing", "warning", subject, f"{missing_kernel(missing['pair']).capitalize()}.", fix
        )


def _why_on_cpu(situation: Situation) -> tuple[str, str]:
    if check_devices(situation):
        return ", since the container cannot use its devices.", "Restart it once the container has them."
    if all(map(is_down, situation.cards)):
        return ", since the driver runs no card.", "Restart it once the cards work."
    if situation.host.get("sleeps"):
        why = ". The host has slept since boot, and nvidia_uvm does not survive a suspend while a program holds it."
        return why, on_the_host(f"{RELOAD_UVM} {lasting_fix(situation)}", situation)
    fix = "Restart it with --device CUDA0, so that it fails instead"
    if not situation.container:
        fix += f", and have its unit wait for /dev/nvidia-uvm{situation.if_site_runs(', as those of `make up` do')}"
    return ", as happens when CUDA is not ready at its start.", f"{fix}."


def _are_alike(cards: Sequence[Card]) -> bool:
    return len({card.get("name") for card in cards}) <= 1


def _unpinned_options(server: ServerProcess, cards: Sequence[Card]) -> list[str]:
    """The settings whose numbers may mean other cards than their author thinks."""
    if server.get("device_order") == "PCI_BUS_ID" or _are_alike(cards):
        return []
    if (visible := server.get("visible_devices")) is not None:
        # A list of UUIDs sets the order as well.
        return ["CUDA_VISIBLE_DEVICES"] if re.fullmatch(r"[0-9]+(, ?[0-9]+)*", visible) else []
    if server.get("cuda_build") is False and not server.get("on_gpu"):
        return []
    options = {name: parts for name, parts in section(server.get("by_position")).items() if parts}
    # Equal shares for all, or a list of all, mean the same in any order.
    if len(shares := options.get("--tensor-split", ())) >= len(cards) and len(set(map(float, shares))) == 1:
        del options["--tensor-split"]
    return [
        name for name, parts in options.items() if not (name.startswith("--device") and len(set(parts)) >= len(cards))
    ]


def _cards_of(server: ServerProcess, cards: Sequence[Card]) -> list[Card]:
    """Empty where its card numbers could mean any of them."""
    if (visible := server.get("visible_devices")) is None:
        return list(cards)
    names = [name.strip() for name in visible.split(",") if name.strip()]
    if not all(name.isdigit() for name in names):
        return [card for card in cards if (card.get("uuid") or "").startswith(tuple(names))]
    in_order = server.get("device_order") == "PCI_BUS_ID" or _are_alike(cards)
    return [card for index, card in enumerate(cards) if str(index) in names and (in_order or len(names) >= len(cards))]


def _check_tensor_split(subject: str, cards: Sequence[Card], is_ours: bool) -> Iterator[Finding]:
    speeds = {label(card): speed for card in cards if (speed := section(card.get("link")).get("usable_gb_per_s"))}
    if len(cards) > 1 and speeds and min(speeds.values()) < _FAST_LINK_GB_PER_S:
        slowest = min(speeds, key=speeds.__getitem__)
        cause = (
            f"Tensor split makes its cards exchange data in every layer, and the link of {slowest} carries about "
            f"{speeds[slowest]} GB/s, so prompts may be read several times slower than with layer split."
        )
        fix = "Start it with --split-mode layer, and compare the two on a long prompt."
        if is_ours:
            fix = "Take out split-mode, and run `make tune`, which measures both for the length of your requests."
        yield Finding("tensor_split_slow_link", "warning", subject, cause, fix)
