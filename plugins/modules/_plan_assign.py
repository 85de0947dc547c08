# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _plan_assign
short_description: Private. Decide where this host's build would come from
extends_documentation_fragment: gpufleet.lab._common.private
"""

EXAMPLES = r"""
[]
"""
