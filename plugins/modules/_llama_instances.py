#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_instances
short_description: Configure, start, prove and remove llama-server instances
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from ..module_utils._core.module import run_module
from ..module_utils._serving.ensure import ensure_instances

ARGUMENTS = {
    "instances": {"type": "list", "elements": "dict", "required": True},
    # One for each keyed instance, in order. Nested no_log values reach syslog whenever repr() escapes them.
    "api_keys": {"type": "list", "elements": "str", "default": [], "no_log": True},
    "binary": {"type": "path"},  # left out, only the ports are checked
    "cards": {"type": "list", "elements": "dict", "default": []},
    # Otherwise a change that would stop a running server is only checked, and `needs_turn` is returned.
    "may_interrupt": {"type": "bool", "default": False},
    # As check mode, except that a build which fails the checks is taken out of service.
    "checks_only": {"type": "bool", "default": False},
    "halted_by": {"type": "str"},
    "drain_timeout": {"type": "int", "required": True},
    "paths": {"type": "dict", "required": True},
    "user": {"type": "str", "required": True},
    "systemd": {"type": "bool", "required": True},
    "python": {"type": "path"},
}


def main() -> None:
    run_module(ARGUMENTS, ensure_instances)


if __name__ == "__main__":
    main()
