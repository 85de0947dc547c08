from __future__ import annotations

DOCUMENTATION = r"""
name: _reboot_queue
short_description: List the hosts that wait for their turn to reboot
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._reboot.queue import queued
from ..plugin_utils._run import runs_of_play


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[str]:
        with runs_of_play(variables) as runs:
            return queued(runs)
