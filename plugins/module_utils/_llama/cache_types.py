"""The types of the KV cache, and what CUDA's attention can do with them. No I/O."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._binary.attention import CACHE_TYPES
from .options import canonical, is_on

NO_CUDA_ATTENTION = "iq4_nl"
CPU_ATTENTION = f"CUDA has no attention for {NO_CUDA_ATTENTION}, so prompts are read up to a hundred times slower"
USE_Q4_0 = "Make cache-type-k and cache-type-v q4_0, which is as small."
PLAIN = "f16-f16"


def pair_on_card(given: Mapping[str, object]) -> str | None:
    """Return the types of K and V, as in q8_0-q4_0, or None if the options keep the cache off the cards."""
    options = canonical(given)
    if is_on(options, "no-kv-offload") or options.get("n-gpu-layers") == "0":
        return None
    return "-".join(options.get(f"cache-type-{part}", "f16") for part in "kv")


def kernel_for(given: Mapping[str, object]) -> str | None:
    """Return the pair whose flash attention kernel these options use, if they use one."""
    # The kernels of f16 serve f32 too.
    pair = (pair_on_card(given) or "").replace("f32", "f16")
    is_used = canonical(given).get("flash-attn") != "off" and set(pair.split("-")) <= set(CACHE_TYPES.values())
    return pair if is_used else None


def missing_kernel(pair: str) -> str:
    return (
        "its build has no attention kernel for a cache of {} keys and {} values, so it converts the cache for "
        "every token, and writes more slowly"
    ).format(*pair.split("-"))


def option_with(pair: str, compiled: Collection[str]) -> str:
    """Return the value of the CMake option that adds a pair to those of a build."""
    return ",".join(sorted({*compiled, pair}))
