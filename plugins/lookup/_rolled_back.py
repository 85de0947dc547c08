# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""A gateway follows a rollback on any host, which its own host's variables know nothing of."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _rolled_back
short_description: Private. List the hosts that this run has rolled back
extends_documentation_fragment: gpufleet.lab._common.private
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._run.stores import ROLLED_BACK


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[str]:
        return list(ROLLED_BACK.read())
