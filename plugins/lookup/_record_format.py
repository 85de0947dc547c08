# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _record_format
short_description: Private. Give the format numbers of records by their names in the table of records
extends_documentation_fragment: gpufleet.lab._common.private
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._core import records


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[int]:
        return [getattr(records, name).format for name in terms]
