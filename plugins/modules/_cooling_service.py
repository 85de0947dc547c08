#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _cooling_service
short_description: Private. Have the cooling governor run on its present files, and prove it
extends_documentation_fragment: gpufleet.lab._common.private
options:
  drain_timeout: {type: int, required: true, description: Seconds to wait for running requests.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._operate.governor_service import ensure_service

ARGUMENTS = {
    "drain_timeout": {"type": "int", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return ensure_service(params["drain_timeout"], check_mode)


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
