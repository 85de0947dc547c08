#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _init_survey
short_description: Private. Read a host's name, and find free ports
extends_documentation_fragment: gpufleet.lab._common.private
"""

EXAMPLES = r"""
[]
"""

import socket
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._deployed.drain import free_port

ARGUMENTS: dict[str, object] = {}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return {"hostname": socket.gethostname(), "port": free_port(8080), "gateway_port": free_port(8000)}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
