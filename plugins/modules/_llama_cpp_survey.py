#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_cpp_survey
short_description: Check the build's options, and list the builds that the host has
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from typing import Any

from ..module_utils._build.arguments import ARGUMENTS
from ..module_utils._build.ensure import survey
from ..module_utils._core.module import run_module


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return {"survey": survey(params), "finished": True}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
