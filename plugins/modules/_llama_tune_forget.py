#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_tune_forget
short_description: Private. Remove stored tuning results
extends_documentation_fragment: gpufleet.lab._common.private
options:
  names: {type: raw, description: The instances. All by default.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._tuning.ensure import forget
from ..module_utils._tuning.request import read_names

ARGUMENTS = {"names": {"type": "raw"}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    # A result outlives its instance, so any name will do.
    return {"changed": forget(read_names(params["names"], None), check_mode)}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
