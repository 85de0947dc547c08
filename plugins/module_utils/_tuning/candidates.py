"""What is worth measuring next, one option at a time. An option that the user has set is never varied. No I/O."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from .._llama.memory import Load
from .._llama.options import MICRO_BATCH, PLACING, SPECULATION, Options, split_mode
from .._llama.tuning_results import steady_link
from .._model.facts import Card
from .._placement.experts import CACHE

NGRAMS = "ngram-mod"
_MICRO_BATCHES, _FOR_EXPERTS, _BATCH = (512, 2048, 1024, 4096, 256), (8192,), 2048
# llama.cpp's own is 3, and owners find 2 to 4 best.
_DRAFT_LENGTH, _DRAFT_LENGTHS = "spec-draft-n-max", (None, 2, 4, 1, 6)
_CPU_SHARE = "moe-cache-cpu-share"
_SLOTS = 4
# How much more than its due a favoured kind of card is given.
_LEAN = 1.5


def _changed(tuned: Options, changes: dict[str, object]) -> dict[str, str]:
    """None gives an option back to llama.cpp's default."""
    return {name: str(value) for name, value in {**tuned, **changes}.items() if value is not None}


@dataclass(frozen=True)
class Candidates:
    load: Load  # with the explicit options alone
    cards: Sequence[Card]
    prompt_tokens: int
    clients: int = 1
    lacking: Collection[str] = ()  # the options that its build lacks, or that its owner has turned off
    derived: Callable[[Options], Options] = lambda __: {}  # what is added under these tuned options
    largest_cache: int = 0  # the MiB that its cards have for the experts that are in RAM
    ngrams: bool = False

    @property
    def stages(self) -> list[Callable[[Options], Iterator[Options]]]:
        """The largest effects first, in case the budget runs out."""
        return [
            self._slots,
            self._speculation,
            self._expert_caches,
            self._split_modes,
            self._sampling,
            self._micro_batches,
            self._draft_lengths,
            self._uploads,
            self._ratios,
            self._flash_attention,
        ]

    @property
    def speculates(self) -> bool:
        return self.ngrams or self._all({}).get(SPECULATION, "none") != "none" or "spec-default" in self.load.options

    def _all(self, tuned: Options) -> dict[str, str]:
        return {**self.derived(tuned), **tuned, **self.load.options}

    def _is_open(self, name: str) -> bool:
        return name not in self.load.options and name not in self.lacking

    def _has_experts_in_ram(self, tuned: Options) -> bool:
        return bool(self.derived(tuned).keys() - {SPECULATION} or self.largest_cache)

    @property
    def why_no_tensor(self) -> str | None:
        explicit = self.load.options
        if len(self.cards) < 2 or "split-mode" in explicit:
            return None
        obstacles = {
            "it needs flash attention": explicit.get("flash-attn") == "off",
            "it cannot move layers to the CPU by itself": self.load.places_itself,
            "its experts do not fit on its cards": bool(self.derived({}).keys() & set(PLACING)),
            "it needs the instance's context to be set": "ctx-size" not in explicit,
        }
        return next((reason for reason, holds in obstacles.items() if holds), None)

    def _slots(self, tuned: Options) -> Iterator[Options]:
        """One for each client, and then half as many each time, since memory or the context may not allow that."""
        if "parallel" in self.load.options:
            return
        counts = [count for halvings in range(6) if (count := math.ceil(self.clients / 2**halvings)) > _SLOTS]
        yield from (_changed(tuned, {"parallel": count}) for count in (*counts, None))

    def _speculation(self, tuned: Options) -> Iterator[Options]:
        if self._is_open(SPECULATION) and "spec-default" not in self.load.options:
            kinds = [None, *["none"] * (self.derived({}).get(SPECULATION, "none") != "none"), *[NGRAMS] * self.ngrams]
            yield from (_changed(tuned, {SPECULATION: kind, _DRAFT_LENGTH: None}) for kind in kinds)

    def _draft_lengths(self, tuned: Options) -> Iterator[Options]:
        """Also where drafting has lost so far, since a shorter draft may win."""
        if "draft-" in self._all(drafting := _changed(tuned, {SPECULATION: None})).get(SPECULATION, ""):
            lengths = _DRAFT_LENGTHS if self._is_open(_DRAFT_LENGTH) else ()
            yield from (_changed(drafting, {_DRAFT_LENGTH: length}) for length in lengths)

    def _expert_caches(self, tuned: Options) -> Iterator[Options]:
        """What a smaller cache leaves of the cards goes to the experts of whole layers."""
        if self.largest_cache and self._is_open(CACHE):
            usual = int(self.derived(_changed(tuned, {CACHE: None})).get(CACHE, 0))
            sizes = (self.largest_cache, 0, self.largest_cache // 2)
            yield from (_changed(tuned, {CACHE: None if size == usual else size}) for size in sizes)

    def _uploads(self, tuned: Options) -> Iterator[Options]:
        now = self._all(tuned)
        if not self._has_experts_in_ram(tuned):
            return
        if int(now.get(CACHE, 0)) and self._is_open(_CPU_SHARE):
            yield from (_changed(tuned, {_CPU_SHARE: share}) for share in (None, 0.5, 0.95))
        # Where it was left out, pinning would win here, at a cost in RAM or in loading that no trial shows.
        if "load-mode" in self.derived(_changed(tuned, {"load-mode": None})):
            yield _changed(tuned, {"load-mode": None if "load-mode" in tuned else "mmap"})
        if self._is_open("no-op-offload") and "no-op-offload" not in self.derived(tuned):
            yield _changed(tuned, {"no-op-offload": None if "no-op-offload" in tuned else "on"})

    def _sampling(self, tuned: Options) -> Iterator[Options]:
        if self.cards and self._is_open("backend-sampling") and split_mode(self._all(tuned)) != "tensor":
            yield _changed(tuned, {"backend-sampling": None if "backend-sampling" in tuned else "on"})

    def _split_modes(self, tuned: Options) -> Iterator[Options]:
        if len(self.cards) > 1 and "split-mode" not in self.load.options and not self.why_no_tensor:
            other = None if split_mode(tuned) == "tensor" else "tensor"
            yield _changed(tuned, {"split-mode": other, "tensor-split": None, "flash-attn": None})

    def _micro_batches(self, tuned: Options) -> Iterator[Options]:
        explicit = self.load.options
        if "ubatch-size" in explicit:
            return
        sizes = (*_MICRO_BATCHES, *_FOR_EXPERTS) if self._has_experts_in_ram(tuned) else _MICRO_BATCHES
        largest = int(batch) if (batch := explicit.get("batch-size", "")).isdigit() else max(sizes)
        usual = int(self.derived(_changed(tuned, {"ubatch-size": None})).get("ubatch-size", MICRO_BATCH))
        # Some projectors need a whole image in one micro-batch.
        smallest = MICRO_BATCH if "mmproj" in self.load.files else 0
        for size in sizes:
            # Beyond the first size that holds the whole prompt, a larger one only takes memory.
            if size == usual or (smallest <= size <= largest and max(size // 2, 256) < self.prompt_tokens):
                grown = size if size > _BATCH and size != usual and not batch else None
                yield _changed(tuned, {"ubatch-size": None if size == usual else size, "batch-size": grown})

    def _ratios(self, tuned: Options) -> Iterator[Options]:
        mode = split_mode({**tuned, **self.load.options})
        if len(self.cards) < 2 or "tensor-split" in self.load.options or mode == "none" or self.load.places_itself:
            return
        if "tensor-split" in self.derived({}):  # the cards are full
            return
        yield _changed(tuned, {"tensor-split": None})
        even, memory = [1.0] * len(self.cards), [float(card.get("memory_mib") or 1) for card in self.cards]
        kinds = [(card.get("name"), steady_link(card)) for card in self.cards]
        leaning = [[mib * (_LEAN if kind == ours else 1) for mib, kind in zip(memory, kinds)] for ours in kinds]
        default = _ratio(even if mode == "tensor" else memory)
        for ratio in dict.fromkeys(map(_ratio, [memory, even, *leaning])):
            if ratio != default:
                yield _changed(tuned, {"tensor-split": ratio})

    def _flash_attention(self, tuned: Options) -> Iterator[Options]:
        explicit = self.load.options
        # The default is on wherever the card can do it, and these two cannot do without it.
        quantised = explicit.get("cache-type-v", "f16") not in ("f16", "bf16", "f32")
        if "flash-attn" not in explicit and not quantised and split_mode({**tuned, **explicit}) != "tensor":
            yield _changed(tuned, {"flash-attn": None if tuned.get("flash-attn") == "off" else "off"})


def _ratio(weights: Sequence[float]) -> str:
    return ",".join(str(round(100 * weight / sum(weights))) for weight in weights)
