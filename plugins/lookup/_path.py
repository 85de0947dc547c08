# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _path
short_description: Private. Give paths on a host by their names in the table of paths
extends_documentation_fragment: gpufleet.lab._common.private
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._core import paths


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[str]:
        return [str(getattr(paths, name)) for name in terms]
