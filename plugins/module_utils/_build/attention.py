"""Have a new build include the attention kernels for the inventory's cache types."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from .._core.files import read_text

CMAKE_OPTION = "GGML_CUDA_FA_QUANTS"


def cmake_options(own: Mapping[str, str], pairs: Collection[str], tree: Path) -> dict[str, str]:
    """Return the source's own pairs with these. They stay out of the fingerprint, so earlier builds are kept."""
    usual = re.search(rf'set\s*\({CMAKE_OPTION} "([^"]+)"', read_text(tree / "ggml/CMakeLists.txt") or "")
    kernels = tree / "ggml/src/ggml-cuda/template-instances"
    known = {path.stem.removeprefix("fattn-vec-instance-") for path in kernels.glob("fattn-vec-instance-*.cu")}
    if not usual or CMAKE_OPTION in own or not (more := sorted(known & {*pairs} - {*usual[1].split(";")})):
        return {}
    return {CMAKE_OPTION: ";".join([usual[1], *more])}
