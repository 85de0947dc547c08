"""Each instance's API key, in the shape that lets the module hide it from logs."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _api_keys
short_description: List the instances' API keys
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from collections.abc import Callable
from typing import Any

from ..module_utils._serving.instances import api_keys


def list_api_keys(instances: object, shared_key: object) -> list[str]:
    return list(api_keys(instances, shared_key).values())


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_api_keys": list_api_keys}
