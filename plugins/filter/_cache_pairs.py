"""The pairs of cache types that a new build is to have attention kernels for."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _cache_pairs
short_description: Private. Collect the pairs of cache types that the instances use
extends_documentation_fragment: gpufleet.lab._common.private
"""

from collections.abc import Callable
from typing import Any


def cache_pairs(*args: Any) -> list[str]:
    # Ansible compiles all our filters for each task that uses one.
    from ..plugin_utils._inventory import cache_pairs

    return cache_pairs.cache_pairs(*args)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_cache_pairs": cache_pairs}
