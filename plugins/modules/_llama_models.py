#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_models
short_description: Fetch, convert and check models
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from ..module_utils._core.jobs import POLL_ARGUMENTS
from ..module_utils._core.module import run_module
from ..module_utils._models.store import ensure_models

ARGUMENTS = {
    "models": {"type": "list", "elements": "dict", "required": True},
    "folder": {"type": "path", "required": True},
    "hf_endpoint": {"type": "str"},
    "hf_token": {"type": "str", "no_log": True},
    "converter": {"type": "dict"},
    **POLL_ARGUMENTS,
}


def main() -> None:
    run_module(ARGUMENTS, ensure_models)


if __name__ == "__main__":
    main()
