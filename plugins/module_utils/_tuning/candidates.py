"""What is worth measuring next, one option at a time. An option that the user has set is never varied. No I/O."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .._llama.memory import Load
from .._llama.options import Options, split_mode
from .._llama.tuning_results import steady_link
from .._model.facts import Card

_MICRO_BATCHES, _MICRO_BATCH, _BATCH = (512, 2048, 1024, 4096, 256), 512, 2048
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

    @property
    def stages(self) -> list[Callable[[Options], Iterator[Options]]]:
        """The largest effects first, in case the budget runs out."""
        return [self._slots, self._split_modes, self._micro_batches, self._ratios, self._flash_attention]

    @property
    def why_no_tensor(self) -> str | None:
        explicit = self.load.options
        if len(self.cards) < 2 or "split-mode" in explicit:
            return None
        obstacles = {
            "it needs flash attention": explicit.get("flash-attn") == "off",
            "it cannot move layers to the CPU by itself": self.load.places_itself,
            "it needs the instance's context to be set": "ctx-size" not in explicit,
        }
        return next((reason for reason, holds in obstacles.items() if holds), None)

    def _slots(self, tuned: Options) -> Iterator[Options]:
        """One for each client, and then half as many each time, since memory or the context may not allow that."""
        if "parallel" in self.load.options:
            return
        counts = [count for halvings in range(6) if (count := math.ceil(self.clients / 2**halvings)) > _SLOTS]
        yield from (_changed(tuned, {"parallel": count}) for count in (*counts, None))

    def _split_modes(self, tuned: Options) -> Iterator[Options]:
        if len(self.cards) > 1 and "split-mode" not in self.load.options and not self.why_no_tensor:
            other = None if split_mode(tuned) == "tensor" else "tensor"
            yield _changed(tuned, {"split-mode": other, "tensor-split": None, "flash-attn": None})

    def _micro_batches(self, tuned: Options) -> Iterator[Options]:
        explicit = self.load.options
        if "ubatch-size" in explicit:
            return
        largest = int(batch) if (batch := explicit.get("batch-size", "")).isdigit() else max(_MICRO_BATCHES)
        # Some projectors need a whole image in one micro-batch.
        smallest = _MICRO_BATCH if "mmproj" in self.load.files else 0
        for size in _MICRO_BATCHES:
            # Beyond the first size that holds the whole prompt, a larger one only takes memory.
            if size == _MICRO_BATCH or (smallest <= size <= largest and max(size // 2, 256) < self.prompt_tokens):
                grown = size if size > _BATCH and not batch else None
                yield _changed(tuned, {"ubatch-size": None if size == _MICRO_BATCH else size, "batch-size": grown})

    def _ratios(self, tuned: Options) -> Iterator[Options]:
        mode = split_mode({**tuned, **self.load.options})
        if len(self.cards) < 2 or "tensor-split" in self.load.options or mode == "none" or self.load.places_itself:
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
