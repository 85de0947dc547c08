# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _doctor_visit
short_description: Private. Keep what the doctor saw of one host, for the report
extends_documentation_fragment: gpufleet.lab._common.private
"""

EXAMPLES = r"""
[]
"""
