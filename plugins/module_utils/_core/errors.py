"""The one error that is meant for users."""

from __future__ import annotations


class FleetError(Exception):
    """A fault that the user can fix. The message names the cause and the fix, and is shown without a traceback."""
