"""Read which pairs of cache types a build of llama.cpp has flash attention kernels for."""

from __future__ import annotations

import re
from pathlib import Path

from .._core.errors import FleetError
from .._llama.cache_types import BY_NUMBER
from .elf import open_elf

LIBRARY = "libggml-cuda.so"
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
    return sorted({"-".join(BY_NUMBER.get(int(number), "") for number in pair) for pair in numbers})
