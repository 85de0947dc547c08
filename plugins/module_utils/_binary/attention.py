"""Read which pairs of cache types a build of llama.cpp has flash attention kernels for."""

from __future__ import annotations

import re
from pathlib import Path

from .._core.errors import FleetError
from .elf import open_elf

LIBRARY = "libggml-cuda.so"
# The types that CUDA's attention takes, by their numbers in ggml.
CACHE_TYPES = {1: "f16", 2: "q4_0", 3: "q4_1", 6: "q5_0", 7: "q5_1", 8: "q8_0", 30: "bf16", 43: "f8_e4m3"}
# Each pair instantiates ggml_cuda_flash_attn_ext_vec_case<head size, type of K, type of V>.
_SYMBOL = re.compile(rb"ggml_cuda_flash_attn_ext_vec_caseILi128EL9ggml_type([0-9]+)ELS0_([0-9]+)EE")


def compiled_pairs(library: Path) -> list[str]:
    """Return pairs such as q8_0-q4_0, and none where the file does not tell."""
    try:
        with open_elf(library) as elf:
            start, size = elf.sections.get(".dynstr", (0, 0))
            numbers = _SYMBOL.findall(elf.data[start : start + size])
    except (OSError, FleetError):
        return []
    return sorted({"-".join(CACHE_TYPES.get(int(number), "") for number in pair) for pair in numbers})
