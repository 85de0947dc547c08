# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _reboot_queue
short_description: Private. List the hosts that wait for their turn to reboot
extends_documentation_fragment: gpufleet.lab._common.private
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._reboot.queue import queued
from ..plugin_utils._run.outcomes import runs_of_play


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[str]:
        with runs_of_play(variables) as runs:
            return queued(runs)
