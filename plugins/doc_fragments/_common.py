"""Documentation that several modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode, and then changes nothing.
    support: full
"""

    POLLING = r"""
options:
  poll_seconds:
    description: How often progress is shown while the detached job runs.
    type: int
    default: 30
  joined:
    description: Set by the action plugin while it follows the job. Leave it out.
    type: bool
    default: false
"""
