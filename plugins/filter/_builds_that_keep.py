"""The builds whose instances keep their conversations."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _builds_that_keep
short_description: Private. Name the builds whose instances keep conversations
extends_documentation_fragment: gpufleet.lab._common.private
"""

from collections.abc import Callable
from typing import Any


def builds_that_keep(*args: Any) -> list[str]:
    # Ansible compiles all our filters for each task that uses one.
    from ..plugin_utils._inventory import keeping_builds

    return keeping_builds.builds_that_keep(*args)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_builds_that_keep": builds_that_keep}
