#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_cpp_survey
short_description: Private. Check the build's options, and list the builds that the host has
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.polling, gpufleet.lab._build]
options:
  hardware: {type: dict, description: What the current build has to hold code for.}
  name: {type: str, default: '', description: The name of the build if it is not the main one.}
"""

EXAMPLES = r"""
[]
"""

from typing import Any, cast

from ..module_utils._build.arguments import ARGUMENTS
from ..module_utils._build.build_types import Parameters
from ..module_utils._build.survey import survey
from ..module_utils._core.module import run_module


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return {"survey": survey(cast(Parameters, params), params["hardware"], params["name"]), "finished": True}


def main() -> None:
    run_module({**ARGUMENTS, "hardware": {"type": "dict"}, "name": {"type": "str", "default": ""}}, act)


if __name__ == "__main__":
    main()
