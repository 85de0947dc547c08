# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _planned_facts
short_description: Private. Give this host's GPU facts as the changes that are planned so far would leave them
extends_documentation_fragment: gpufleet.lab._common.private
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._model.facts import Facts
from ..plugin_utils._plans import DRAFTS, Draft


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[Facts]:
        draft = DRAFTS.read().get(variables["inventory_hostname"], Draft())
        return [draft.gpu or variables["ansible_facts"]["gpu"]]
