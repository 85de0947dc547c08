#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_tune
short_description: Measure llama-server instances' candidate settings, and store or forget the results
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from ..module_utils._core.jobs import POLL_ARGUMENTS
from ..module_utils._core.module import run_module
from ..module_utils._tuning.ensure import ensure_tuned

ARGUMENTS = {
    "state": {"type": "str", "choices": ["present", "absent"], "required": True},
    "names": {"type": "list", "elements": "str", "default": []},  # to forget; none means all
    "instances": {"type": "list", "elements": "dict", "default": []},
    "start_timeouts": {"type": "dict", "default": {}},  # of every instance, since neighbours are stopped too
    "cards": {"type": "list", "elements": "dict", "default": []},
    "host": {"type": "dict"},
    "prompt_tokens": {"type": "int"},
    "output_tokens": {"type": "int"},
    "budget": {"type": "int"},
    "cool_celsius": {"type": "int"},
    "force": {"type": "bool", "default": False},
    **POLL_ARGUMENTS,
}


def main() -> None:
    run_module(ARGUMENTS, ensure_tuned)


if __name__ == "__main__":
    main()
