"""The one error that is meant for users."""

from __future__ import annotations

from typing import Any


class FleetError(Exception):
    """A fault that the user can fix. The message names the cause and the fix, and is shown without a traceback."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(message)
        self.result = result  # further keys of the failed task's result
