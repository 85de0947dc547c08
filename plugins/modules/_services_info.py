#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _services_info
short_description: Private. List the services, their pauses and their last change
extends_documentation_fragment: gpufleet.lab._common.private
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._status.overview import read_overview

ARGUMENTS: dict[str, object] = {}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return {"overview": read_overview()}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
