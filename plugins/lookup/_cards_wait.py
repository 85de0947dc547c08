from __future__ import annotations

DOCUMENTATION = r"""
name: _cards_wait
short_description: Tell whether a card of this host is unusable until a reboot
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._run import own_run


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[bool]:
        with own_run(variables) as run:
            return [run.cards_wait]
