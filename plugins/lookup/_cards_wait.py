# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _cards_wait
short_description: Private. Tell whether a card of this host is unusable until a reboot
extends_documentation_fragment: gpufleet.lab._common.private
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._run import own_run


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[bool]:
        with own_run(variables) as run:
            return [run.cards_wait]
