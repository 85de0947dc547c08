"""Place a mixture of experts that does not fit its cards. No I/O: llama.cpp's estimate is passed in."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .._llama.layers import PLACEMENT, Decision, Surroundings, options_of
from .._llama.memory import PROCESS_MIB, SMALLEST_CONTEXT, Load
from .._llama.options import MICRO_BATCH, PINNING, PLACING, Options, override_for, shares, split_mode, tensor_overrides
from .._models.shape import Shape

# MiB by card for these options. With True, a context that is not set is the least that the server would shrink to.
Estimate = Callable[[Options, bool], Mapping[str, int]]

CACHE = "moe-cache-mib"
_USUAL_CONTEXT, _LARGEST_MICRO_BATCH, _BATCH = 32768, 4096, 2048
# In GB/s. Below the first, uploading the experts takes longer than the CPU needs for most prompts. From the second,
# which is Gen4 x16, the card fetches an expert about as fast as the CPU reads it.
UPLOADING_LINK, CACHING_LINK = 2, 20
# Left free on each card, as llama.cpp itself would.
SPARE_MIB = 1024
_SMALLEST_CACHE, _CACHE_STEP = 512, 128
# In GB/s and TFLOP/s, of a desktop with a mid-range card. An upload from memory that is not pinned is copied twice.
_RAM_SPEED, _CARD_SPEED, _UNPINNED_SPEED, _CPU_WORK, _CARD_WORK = 30, 300, 9, 0.5, 20


@dataclass(frozen=True)
class ExpertPlan:
    choices: Sequence[Decision] = ()
    in_ram: float = 0  # MiB of experts
    options: Options = field(default_factory=dict)  # the given ones too


def usual_context(shape: Shape) -> int:
    return min(shape.context or _USUAL_CONTEXT, _USUAL_CONTEXT)


def left_over(needed: Mapping[str, int], room: Mapping[str, int], options: Options) -> float:
    """Return the MiB that the cards can take besides, when split like the layers. It is negative if they overflow."""
    left = [mib - needed.get(uuid, 0) for uuid, mib in room.items()]
    if parts := shares(options, len(left)):
        return min(mib / part for mib, part in zip(left, parts) if part)
    return sum(left)


def fits_whole(load: Load, around: Surroundings, estimate: Estimate) -> bool:
    """Give a model the benefit of the doubt, so that one that has been running on its cards stays there."""
    needed = estimate({**load.options, "n-gpu-layers": "all"}, True)
    return left_over({uuid: mib - PROCESS_MIB // 2 for uuid, mib in needed.items()}, around.free, load.options) >= 0


def can_be_placed(load: Load, shape: Shape) -> bool:
    """Say whether it is a mixture, and its owner has not chosen a way to run it that rules ours out."""
    layers = load.options.get("n-gpu-layers", "all")
    has_all_layers = layers == "all" or load.places_itself or (layers.isdigit() and int(layers) > shape.blocks)
    is_paged = "GGML_CUDA_ENABLE_UNIFIED_MEMORY" in load.environment
    return bool(
        shape.experts and load.cards and has_all_layers and split_mode(load.options) == "layer" and not is_paged
    )


def place_experts(load: Load, shape: Shape, around: Surroundings, estimate: Estimate) -> ExpertPlan | None:
    """Return what to add to the given options, or None if the model does not fit even with all experts in RAM."""
    if not can_be_placed(load, shape) or "cpu-moe" in around.lacking:
        return ExpertPlan()
    placer = _Placer(load, shape, around, estimate)
    if load.options.keys() & set(PLACING):
        return placer.beside_the_owners()
    if fits_whole(load, around, estimate):
        return ExpertPlan()
    return placer.beside_llama_cpps() if load.places_itself else placer.place()


@dataclass(frozen=True)
class _Placer:
    load: Load
    shape: Shape
    around: Surroundings
    estimate: Estimate

    def place(self) -> ExpertPlan | None:
        split = self._split()
        for context, micro_batch in self._sizes():
            sized = [*split, *context, *self._uploads(micro_batch)]
            needed = self.estimate(self._with(sized, {"cpu-moe": "on"}), False)
            if (left := left_over(needed, self.around.room, self._with(sized))) >= self._given_cache:
                break
        else:
            return None
        everything, staying = sum(self.shape.experts.values()), self._staying_in_ram(needed, self._with(sized))
        in_ram = sum(self.shape.experts[layer] for layer in staying)
        # With few experts in RAM, the whole layers that a cache would push off the cards are worth more.
        if in_ram > everything / 3 and (cache := self._cache(left, everything)):
            staying, in_ram = sorted(self.shape.experts), everything
        else:
            cache = []
        if in_ram > self.around.ram:
            return None
        if not staying:
            return self._plan([*split, *context], 0)
        return self._plan([self._placing(staying, in_ram), *sized, *self._pinning(in_ram), *cache], in_ram)

    def beside_the_owners(self) -> ExpertPlan:
        if not (in_ram := sum(mib for layer, mib in self.shape.experts.items() if self._is_in_ram(layer))):
            return ExpertPlan()
        # With no context set, the server takes what is left. So the cache gets only what the longest would leave.
        usual = {} if "ctx-size" in self.load.options else {"ctx-size": str(usual_context(self.shape))}
        for micro_batch in self._micro_batches():
            options = self._with(uploads := self._uploads(micro_batch))
            if left_over(self.estimate({**options, **usual}, False), self.around.room, options) >= 0:
                break
        left = left_over(self.estimate(options, False), self.around.room, options)
        return self._plan([*uploads, *self._pinning(in_ram), *self._cache(left, in_ram)], in_ram)

    def beside_llama_cpps(self) -> ExpertPlan:
        in_ram = sum(self.shape.experts.values())
        return self._plan([*self._uploads(self._micro_batches()[0]), *self._pinning(in_ram)], in_ram)

    def _plan(self, choices: Sequence[Decision], in_ram: float) -> ExpertPlan:
        return ExpertPlan(choices, in_ram, self._with(choices))

    def _with(self, choices: Sequence[Decision], more: Options | None = None) -> dict[str, str]:
        """Return the options for an estimate. A cache is counted apart, since it shrinks with the experts in RAM."""
        options = {**options_of(choices), **self.load.options, **(more or {})}
        return {name: value for name, value in options.items() if not (more and name == CACHE)}

    def _is_open(self, name: str) -> bool:
        return name not in self.load.options and name not in self.around.lacking

    @property
    def _given_cache(self) -> int:
        return int(size) if (size := self.load.options.get(CACHE, "")).isdigit() else 0

    @property
    def _is_uploaded(self) -> bool:
        """Say whether prompts are computed on the first card, which gets the experts for each micro-batch."""
        given, link = self.load.options, self.around.links.get(self.load.cards[0])
        is_asked = given.get("ubatch-size", "").isdigit() and int(given["ubatch-size"]) > MICRO_BATCH
        is_slow = link is not None and link < UPLOADING_LINK and self._is_open("no-op-offload")
        return "no-op-offload" not in given and (is_asked or not is_slow)

    def _micro_batches(self) -> list[int]:
        batch = self.load.options.get("batch-size", "")
        largest = int(batch) if batch.isdigit() else _LARGEST_MICRO_BATCH
        sizes = (_LARGEST_MICRO_BATCH >> halvings for halvings in range(3))
        return [*(size for size in sizes if size <= largest and self._is_uploaded and self._is_open("ubatch-size")), 0]

    def _sizes(self) -> Iterator[tuple[list[Decision], int]]:
        """Yield contexts and micro-batches, each pair smaller than the last. They give way in turns."""
        contexts: list[list[Decision]] = [[]]
        if "ctx-size" not in self.load.options:
            longest, why = (
                usual_context(self.shape),
                "a longer context would take the experts' room; set context for another",
            )
            lengths = dict.fromkeys(max(longest >> halvings, min(longest, SMALLEST_CONTEXT)) for halvings in range(4))
            contexts = [[Decision({"ctx-size": str(length)}, why)] for length in lengths]
        batches = self._micro_batches()
        steps = ((min(step // 2, len(contexts) - 1), min((step + 1) // 2, len(batches) - 1)) for step in range(7))
        return ((contexts[context], batches[batch]) for context, batch in dict.fromkeys(steps))

    def _uploads(self, micro_batch: int) -> list[Decision]:
        if not self._is_uploaded and self._is_open("no-op-offload"):
            link = self.around.links[self.load.cards[0]]
            why = f"the CPU reads a prompt sooner than a link of {link:g} GB/s carries the experts to the card"
            return [Decision({"no-op-offload": "on"}, why)]
        options = {"ubatch-size": str(micro_batch)}
        options |= {"batch-size": str(micro_batch)} if micro_batch > _BATCH and self._is_open("batch-size") else {}
        return [Decision(options, "the experts cross the link once for each micro-batch")] if micro_batch else []

    def _pinning(self, mib: float) -> list[Decision]:
        around = self.around
        if not (self._is_uploaded and self._is_open("load-mode")) or "no-host" in self.load.options:
            return []
        obstacles = {
            "its shelf swaps it for other models, and pinning makes each load several times as long": around.is_swapped,
            f"{_gib(mib)} is more than the {_gib(around.pinnable)} of RAM that can be spared": mib > around.pinnable,
            "it failed its test before": PLACEMENT in around.failed_with,
        }
        if obstacle := next((text for text, holds in obstacles.items() if holds), None):
            return [Decision({}, f"its experts are not pinned, since {obstacle}")]
        return [Decision({"load-mode": "none"}, "that pins the experts, so they cross the link at its full speed")]

    def _cache(self, left: float, in_ram: float) -> list[Decision]:
        is_pinned = self._with(self._pinning(in_ram)).get("load-mode") in PINNING and self._is_uploaded
        link = min(self.around.links.get(uuid) or 0 for uuid in self.load.cards)
        size = int(min(left, in_ram)) // _CACHE_STEP * _CACHE_STEP
        if not (self._is_open(CACHE) and is_pinned and link >= CACHING_LINK and size >= _SMALLEST_CACHE):
            return []
        why = f"the cards keep the most used experts, and a link of {link:g} GB/s fetches the others in time"
        return [Decision({CACHE: str(size)}, why)]

    def _split(self) -> list[Decision]:
        """Settle which card has which layers, which llama.cpp would decide anew at each start."""
        room = [max(self.around.room[uuid], 0) for uuid in self.load.cards]
        if len(room) < 2 or "tensor-split" in self.load.options or not any(room):
            return []
        ends = [round((self.shape.blocks + 1) * part / sum(room)) for part in itertools.accumulate(room)]
        counts = ",".join(str(end - start) for start, end in zip([0, *ends], ends))
        return [Decision({"tensor-split": counts}, "each card gets layers in proportion to its free memory")]

    def _staying_in_ram(self, needed: Mapping[str, int], options: Options) -> list[int]:
        """Fill each card with the experts of its own last layers, and return the other layers."""
        cards = self.load.cards
        parts = shares(options, len(cards)) or [1 / len(cards)] * len(cards)
        ends = [round(part, 6) for part in itertools.accumulate(parts)]
        left = [self.around.room[uuid] - needed[uuid] - self._given_cache * part for uuid, part in zip(cards, parts)]
        staying = []
        for layer in sorted(self.shape.experts, reverse=True):
            card = bisect.bisect_right(ends, round(layer / (self.shape.blocks + 1), 6))
            left[card] -= self.shape.experts[layer]
            staying += [layer] * (left[card] < 0)
        return sorted(staying)

    def _placing(self, staying: Sequence[int], in_ram: float) -> Decision:
        layers = sorted(self.shape.experts)
        options = {"override-tensor": override_for(staying)}
        if staying == layers[: len(staying)]:
            options = {"cpu-moe": "on"} if len(staying) == len(layers) else {"n-cpu-moe": str(staying[-1] + 1)}
        which = "its experts" if staying == layers else f"the experts of {len(staying)} of its {len(layers)} layers"
        free = _gib(sum(self.around.free.values()))
        cause = f"it does not fit in the {free} that its cards have free"
        cause = "it failed its test with more on its cards" if PLACEMENT in self.around.failed_with else cause
        return Decision(options, f"{cause}, so {which} take {_gib(in_ram)} of RAM")

    def _is_in_ram(self, layer: int) -> bool:
        for pattern, __, place in (entry.rpartition("=") for entry in tensor_overrides(self.load.options, PLACING)):
            with contextlib.suppress(re.error):  # llama-server has its own word on that
                if any(re.search(pattern, f"blk.{layer}.ffn_{part}_exps.weight") for part in ("up", "down")):
                    return place.strip() == "CPU"
        return False


def rough_speeds(shape: Shape, plan: ExpertPlan, link: float | None) -> tuple[float, float]:
    """Return the tokens a second of prefill and of decode. A cache is taken to save its share of the reading."""
    options, experts = plan.options, sum(shape.experts.values())
    cache = int(options.get(CACHE, 0))
    # In GB, that one token reads.
    active = (shape.weights - experts * (1 - shape.used_share)) / 1000
    from_ram = plan.in_ram * shape.used_share / 1000
    missed = from_ram * (1 - min(cache / (plan.in_ram or 1), 1))
    decode = missed / _RAM_SPEED + (active - missed) / _CARD_SPEED
    # A weight of about half a byte takes two operations.
    prefill = active * 4 / 1000 / _CARD_WORK
    if "no-op-offload" in options:
        prefill += from_ram * 4 / 1000 / _CPU_WORK
    else:
        speed = link or _UNPINNED_SPEED
        speed = speed if options.get("load-mode") in PINNING else min(speed, _UNPINNED_SPEED)
        prefill += plan.in_ram / 1000 / speed / int(options.get("ubatch-size", MICRO_BATCH))
    return 1 / prefill, 1 / decode


def _gib(mib: float) -> str:
    return f"{max(mib, 0) / 1024:.1f} GiB"
