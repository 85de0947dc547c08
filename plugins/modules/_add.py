# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _add
short_description: Private. Put a model on a shelf, and into the inventory
extends_documentation_fragment: gpufleet.lab._common.private
"""

EXAMPLES = r"""
[]
"""
