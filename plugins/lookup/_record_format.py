from __future__ import annotations

DOCUMENTATION = r"""
name: _record_format
short_description: Give the format numbers of records by their names in the table of records
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._core import records


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[int]:
        return [getattr(records, name).format for name in terms]
