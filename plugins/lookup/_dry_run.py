# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Ansible's own variable for check mode tells only of --check, and not of a play's keyword."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _dry_run
short_description: Private. Tell whether this is a run with --check, or a plan
extends_documentation_fragment: gpufleet.lab._common.private
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._run.stores import DRAFTS


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[bool]:
        return [variables["ansible_check_mode"] or variables["inventory_hostname"] in DRAFTS.read()]
