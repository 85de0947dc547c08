"""The seconds of a variable that holds a time."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _seconds
short_description: Private. Read a time such as 10m as seconds
extends_documentation_fragment: gpufleet.lab._common.private
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import YEAR, as_timeout
from ..plugin_utils._inventory.typed import as_typed


def seconds(value: object, name: str) -> int:
    try:
        return as_timeout(as_typed(value), name, 0, YEAR)
    except FleetError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_seconds": seconds}
