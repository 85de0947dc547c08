"""Time one card's arithmetic and copies."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .._core.versions import parse_pair
from .._gpu.link import read_hops
from .._model.card_parts import Link, Probe, ProbedLink
from .._model.facts import Card
from .cuda import THREADS_PER_BLOCK, CudaDevice
from .kernels import kernels_for

_BLOCKS_PER_MULTIPROCESSOR = 8
# Far below the seconds after which a display's watchdog ends a kernel.
_LAUNCH_SECONDS = 0.02
_ROUNDS = 5
_COPY_BYTES = 256 << 20


def measure(card: Card, root: Path, warm_up: float) -> Probe:
    """Call it in a process of its own: it hides the other cards, and leaves a context behind."""
    os.environ.update(CUDA_VISIBLE_DEVICES=str(card["uuid"]), CUDA_CACHE_DISABLE="1")
    device = CudaDevice()
    return {"tflops": _rates(device, card, warm_up), **_copies(device, card["address"], root)}


def _rates(device: CudaDevice, card: Card, warm_up: float) -> dict[str, float | None]:
    blocks = device.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR
    runs: dict[str, tuple[Callable[[], None], int]] = {}
    for kernel in kernels_for(parse_pair(card["compute_capability"]) or (0, 0)):
        launch, turns = device.launcher(kernel.name, kernel.ptx, blocks), 16
        device.seconds(partial(launch, 1))  # the first launch also loads the code
        while device.seconds(partial(launch, turns)) < _LAUNCH_SECONDS and turns < 1 << 24:
            turns *= 2
        runs[kernel.name] = partial(launch, turns), kernel.flops_per_thread * turns * blocks * THREADS_PER_BLOCK

    # Consumer cards take seconds to raise their clocks. Taking turns then gives every kernel the same clocks.
    deadline = time.monotonic() + warm_up
    while time.monotonic() < deadline:
        for run, __ in runs.values():
            device.seconds(run)
    rounds = [{name: flops / device.seconds(run) for name, (run, flops) in runs.items()} for __ in range(_ROUNDS)]
    best = {name: round(max(rates[name] for rates in rounds) / 1e12, 2) for name in runs}
    return {name: best.get(name) for name in ("fp16", "fp16_fp32", "bf16", "fp32")}


def _copies(device: CudaDevice, address: str, root: Path) -> Probe:
    readings: list[Link] = []
    speeds = {}
    for direction, copy in zip(("to_card", "from_card"), device.copiers(_COPY_BYTES)):
        times: list[float] = []
        # A x1 riser takes over a second for each copy, so slow links get fewer.
        while len(times) < _ROUNDS and sum(times) < 1:
            times.append(device.seconds(copy, lambda: readings.append(read_hops(root, address)[0][1])))
        speeds[direction] = round(_COPY_BYTES / min(times) / 1e9, 2)
    link = ProbedLink(
        generation=max(filter(None, (reading["generation"] for reading in readings)), default=None),
        width=max(filter(None, (reading["width"] for reading in readings)), default=None),
    )
    return {"copy_gb_per_s": speeds, "link": link}
