from __future__ import annotations

DOCUMENTATION = r"""
name: _path
short_description: Give paths on a host by their names in the table of paths
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._core import paths


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[str]:
        return [str(getattr(paths, name)) for name in terms]
