#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_await
short_description: Private. Wait for llama-server instances that start at boot
extends_documentation_fragment: gpufleet.lab._common.private
options:
  names: {type: list, elements: str, required: true, description: The instances and the workers.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._deployed.drain import await_return
from ..module_utils._deployed.layout import STANDARD, WORKERS
from ..module_utils._model.server import START_SECONDS
from ..module_utils._remote.workers import await_heads

ARGUMENTS = {"names": {"type": "list", "elements": "str", "required": True}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    workers = [name for name in WORKERS.names() if name in params["names"]]
    return {"missing": await_return(STANDARD, params["names"], START_SECONDS) + await_heads(workers)}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
